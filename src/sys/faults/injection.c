#include "injection.h"

/* A number from 0 to count - 1. */
static int64_t Draw(Injection *injection, int64_t count)
{
  const uint64_t high = Scramble(injection->draws++), low = Scramble(injection->draws++);
  return (int64_t)((high << 32 | low) % (uint64_t)count);
}

/* Iterations run the same kernels, so the last one tells how many there are to choose from. */
static void StartCountdown(Injection *injection)
{
  enum { GUESS = 32 };
  if (injection->iteration == injection->due)
    injection->countdown = (int)Draw(injection, injection->last_kernels ? injection->last_kernels : GUESS);
  else if (injection->iteration == FAULTY_ITERATIONS) injection->countdown = 0;
}

Injection InjectionPlan(const Protection *protection, const Team *team, const int64_t start[], ArrayLister *stored,
                        const void *owner)
{
  Injection injection = {.stored = stored, .owner = owner, .countdown = -1};
  if (protection->seed < 0 || !start[team->total]) return injection;
  injection.draws = (int64_t)Scramble(protection->seed) << 24;
  const int64_t row = Draw(&injection, start[team->total]);
  int part = 0;
  while (start[part + 1] <= row) part++;
  injection.part = part - team->first;
  injection.is_pending = IsLocalPart(team, part);
  const bool is_stored = Draw(&injection, 2);
  injection.is_stored =
      protection->target == YOKE_FAULT_TARGET_ANY ? is_stored : protection->target == YOKE_FAULT_TARGET_STORED;
  injection.bit = protection->bit == YOKE_FAULT_BIT_EXPONENT ? -1 : (int)Draw(&injection, 64);
  injection.due = (int)Draw(&injection, FAULTY_ITERATIONS + 1);
  StartCountdown(&injection);
  return injection;
}

void InjectionNextIteration(Injection *injection)
{
  if (!injection->is_pending) return;
  injection->last_kernels = injection->kernels, injection->kernels = 0;
  injection->iteration++;
  StartCountdown(injection);
}

/* Each stored number is as likely as any other. Indices are spared, since a wild one would end the process. */
typedef struct {
  Visitor visitor;
  Injection *injection;
  int64_t numbers;
  FlipArgs chosen;
} Lottery;

static void Enter(Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real)
{
  Lottery *lottery = (Lottery *)visitor;
  if (!real || p != lottery->injection->part) return;
  const int64_t at = Draw(lottery->injection, lottery->numbers += count);
  if (at < count)
    lottery->chosen = (FlipArgs){bytes == sizeof(double) ? FP64 : FP32, lottery->injection->bit, array, at};
}

Fault InjectionBeforeKernel(Injection *injection, Team *team, int p, int n)
{
  const Fault none = {.item = -1};
  if (!injection->is_pending || p != injection->part) return none;
  injection->kernels++;
  if (injection->countdown < 0 || injection->countdown--) return none;
  injection->is_pending = false, injection->has_struck = true;
  if (!injection->is_stored) {
    const int item = (int)Draw(injection, n);
    return (Fault){item, (int)Draw(injection, WRITES), injection->bit};
  }
  Lottery lottery = {.visitor = {team, Enter}, .injection = injection};
  injection->stored(injection->owner, &lottery.visitor);
  TeamRun(team, p, KERNEL_Flip, 1, &lottery.chosen);
  return none;
}
