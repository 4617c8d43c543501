// The names of the system calls in which a thread can be blocked.
#pragma once

#include <sys/syscall.h>
#include <string>

#include "../../../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// `number` is as /proc gives it: -1 for a thread that is blocked outside a system call.
inline std::string system_call_name(long number) {
  struct entry {
    long number;
    const char* name;
  };
#define BUSYTIME_CALL(name) \
  entry { SYS_##name, #name }
  // clang-format off
  static constexpr entry known[] = {
      entry{-1, "page fault"},
      BUSYTIME_CALL(read), BUSYTIME_CALL(write), BUSYTIME_CALL(readv), BUSYTIME_CALL(writev),
      BUSYTIME_CALL(pread64), BUSYTIME_CALL(pwrite64), BUSYTIME_CALL(preadv),
      BUSYTIME_CALL(pwritev), BUSYTIME_CALL(sendfile), BUSYTIME_CALL(splice),
      BUSYTIME_CALL(copy_file_range), BUSYTIME_CALL(openat), BUSYTIME_CALL(close),
      BUSYTIME_CALL(fstat), BUSYTIME_CALL(newfstatat), BUSYTIME_CALL(statx), BUSYTIME_CALL(statfs),
      BUSYTIME_CALL(lseek), BUSYTIME_CALL(getdents64), BUSYTIME_CALL(readlinkat),
      BUSYTIME_CALL(faccessat), BUSYTIME_CALL(mkdirat), BUSYTIME_CALL(unlinkat),
      BUSYTIME_CALL(renameat2), BUSYTIME_CALL(ftruncate), BUSYTIME_CALL(fallocate),
      BUSYTIME_CALL(fsync), BUSYTIME_CALL(fdatasync), BUSYTIME_CALL(sync), BUSYTIME_CALL(msync),
      BUSYTIME_CALL(flock), BUSYTIME_CALL(fcntl), BUSYTIME_CALL(ioctl), BUSYTIME_CALL(io_getevents),
      BUSYTIME_CALL(io_submit), BUSYTIME_CALL(mmap), BUSYTIME_CALL(munmap), BUSYTIME_CALL(mremap),
      BUSYTIME_CALL(mprotect), BUSYTIME_CALL(madvise), BUSYTIME_CALL(mlock), BUSYTIME_CALL(brk),
      BUSYTIME_CALL(futex), BUSYTIME_CALL(nanosleep), BUSYTIME_CALL(clock_nanosleep),
      BUSYTIME_CALL(sched_yield), BUSYTIME_CALL(sched_setaffinity), BUSYTIME_CALL(restart_syscall),
      BUSYTIME_CALL(ppoll), BUSYTIME_CALL(pselect6), BUSYTIME_CALL(epoll_pwait),
      BUSYTIME_CALL(accept), BUSYTIME_CALL(accept4), BUSYTIME_CALL(connect), BUSYTIME_CALL(sendto),
      BUSYTIME_CALL(sendmsg), BUSYTIME_CALL(sendmmsg), BUSYTIME_CALL(recvfrom),
      BUSYTIME_CALL(recvmsg), BUSYTIME_CALL(recvmmsg), BUSYTIME_CALL(clone), BUSYTIME_CALL(execve),
      BUSYTIME_CALL(wait4), BUSYTIME_CALL(waitid), BUSYTIME_CALL(rt_sigsuspend),
      BUSYTIME_CALL(rt_sigtimedwait), BUSYTIME_CALL(semop), BUSYTIME_CALL(semtimedop),
      BUSYTIME_CALL(msgrcv), BUSYTIME_CALL(msgsnd), BUSYTIME_CALL(mq_timedreceive),
      BUSYTIME_CALL(mq_timedsend), BUSYTIME_CALL(getrandom), BUSYTIME_CALL(process_vm_readv),
      BUSYTIME_CALL(process_vm_writev),
#ifdef SYS_poll  // Arm has only their successors
      BUSYTIME_CALL(open), BUSYTIME_CALL(stat), BUSYTIME_CALL(lstat), BUSYTIME_CALL(access),
      BUSYTIME_CALL(mkdir), BUSYTIME_CALL(rename), BUSYTIME_CALL(unlink), BUSYTIME_CALL(poll),
      BUSYTIME_CALL(select), BUSYTIME_CALL(epoll_wait), BUSYTIME_CALL(pause), BUSYTIME_CALL(vfork),
#endif
#ifdef SYS_clone3
      BUSYTIME_CALL(clone3), BUSYTIME_CALL(io_uring_enter),
#endif
  };
  // clang-format on
#undef BUSYTIME_CALL
  for (const entry& each : known) {
    if (each.number == number) return each.name;
  }
  return "system call " + std::to_string(number);
}

BUSYTIME_END_DETAIL
