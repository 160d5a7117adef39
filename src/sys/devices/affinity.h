/* Which of a node's sockets its ranks are bound to, and its cards attached to. A socket of -1 is unknown. */
#pragma once
#include "cores.h"

/* From the sysfs at `root`. Cores of several sockets have none; `address` is a card's on the PCI bus. */
int SocketOfCores(const char root[], const Cores *cores);
int SocketOfCard(const char root[], const char address[]);
