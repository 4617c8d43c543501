// Makes operator new fail, on whichever thread calls it.
#pragma once

namespace allocations {

/// The n-th allocation from now fails, and with `for_good` every later one.
void fail(long nth, bool for_good);

/// This thread's next allocation calls `action`, which throws.
void throw_once(void (*action)());

/// Ends the failures, and returns whether there was one.
bool recover();

}  // namespace allocations
