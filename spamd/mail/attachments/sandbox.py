"""Takes from this process all but computing and talking over the descriptors that it has."""

import errno
import resource

import pyseccomp

MEMORY_BYTES = 256 * 2**20  # of address space, about 120 MB of which the libraries take

# Nothing here takes a path or a process id, or makes a descriptor or a process.
_SYSTEM_CALLS = """
    read write brk mmap munmap mremap mprotect madvise futex getrandom sched_yield
    clock_gettime gettimeofday setitimer rt_sigreturn restart_syscall exit exit_group rseq set_robust_list
""".split()  # noqa: SIM905
_CLONE_THREAD = 0x10000


def confine() -> None:
    """For good, and for root too. Import everything first. Raises if the system cannot do it."""
    for limit, most in ((resource.RLIMIT_AS, MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
        resource.setrlimit(limit, (most, most))
    calls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    for name in _SYSTEM_CALLS:
        calls.add_rule(pyseccomp.ALLOW, name)
    # Some parsers work in a thread. The flags of clone3 cannot be seen, so libc is sent back to clone.
    calls.add_rule(
        pyseccomp.ALLOW, "clone", pyseccomp.Arg(0, pyseccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD)
    )
    calls.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "clone3")
    calls.load()
