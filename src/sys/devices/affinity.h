/* Which of a node's sockets its ranks are bound to, and its cards attached to. A socket of -1 is unknown. */
#pragma once
#include "cores.h"

/* These read the sysfs at `root`. Cores on several sockets give -1. `address` is the card's PCI address. */
int SocketOfCores(const char root[], const Cores *cores);
int SocketOfCard(const char root[], const char address[]);
