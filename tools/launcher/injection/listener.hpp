// The thread in each of the job's CUDA processes that answers the requests in its mailbox.
#pragma once

namespace injection {

/// Returns whether the thread could be started.
bool listen();

/// For a signal that ends the process, which the thread lets it do afterwards. These two are safe
/// in a signal handler.
void ask_for_last_report();
/// Gives up after 5 s, as the caller may hold a lock that the report needs.
void wait_for_last_report();

/// Tells the launcher that this process owes no report.
void mark_reported();

}  // namespace injection
