"""The system calls that a sandboxed program may make, as a filter for bubblewrap to install.

None of them opens a socket, or makes memory that lies outside the address space and so escapes its limit: a memfd,
shared memory, a pipe, a mount. The rest fail as if the kernel lacked them, which C libraries take in their stride.
"""

import errno
import re
import struct
from enum import Enum, auto
from functools import cache
from importlib import resources
from typing import NamedTuple


class Spawning(Enum):
    """What a program may start."""

    NOTHING = auto()
    THREADS = auto()
    EVENT_LOOP = auto()  # Threads, and what Node.js needs to wait for them.
    PROCESSES = auto()
    BUILD_TOOLS = auto()  # Processes, and what Cargo, Go and build scripts need to work with files.


class _Abi(NamedTuple):
    audit_arch: int
    header: str  # Among the Linux headers that come with the compiler.
    private_calls: tuple[int, ...] = ()


_X86_64 = _Abi(0xC000003E, "x86-linux-any/asm/unistd_64.h")
_AARCH64 = _Abi(0xC00000B7, "aarch64-linux-any/asm/unistd_64.h")
_ARM = _Abi(0x40000028, "arm-linux-any/asm/unistd-eabi.h", (0xF0002, 0xF0005))  # cacheflush and set_tls.

# Each ABI has only some of these names.
_ALWAYS = """
    read readv pread64 write writev pwrite64 lseek _llseek close dup dup2 dup3 fcntl fcntl64
    open openat access faccessat faccessat2 readlink readlinkat getcwd getdents64
    stat stat64 lstat lstat64 fstat fstat64 newfstatat fstatat64 statx
    brk mremap mprotect munmap madvise
    execve wait4 exit exit_group arch_prctl set_tid_address set_robust_list rseq futex futex_time64
    rt_sigaction rt_sigprocmask rt_sigreturn sigreturn rt_sigsuspend sigaltstack kill tkill tgkill restart_syscall
    clock_gettime clock_gettime64 gettimeofday nanosleep clock_nanosleep clock_nanosleep_time64
    getpid gettid uname sysinfo getrandom getrusage getrlimit ugetrlimit prlimit64
    getuid getuid32 geteuid geteuid32 getgid getgid32 getegid getegid32
    getcpu sched_getaffinity sched_setaffinity sched_yield
"""
_FOR_PROCESSES = """
    fork vfork pipe pipe2 ftruncate ftruncate64 poll ppoll mkdir mkdirat unlink unlinkat rmdir rename renameat renameat2
"""  # For gcc's driver and for rustc, neither of which runs what it compiles.
_FOR_EVENT_LOOP = "epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 pipe2 poll ppoll"
_FOR_BUILD_TOOLS = """
    chdir fchdir umask chmod fchmod fchmodat link linkat symlink symlinkat utimensat flock fsync fdatasync fallocate
    statfs statfs64 fstatfs fstatfs64 ioctl select pselect6 waitid getppid getpgrp times socketpair recvfrom sendto
    setresuid setresuid32 setresgid setresgid32
"""  # Rust starts a program through a pair of sockets, which lead nowhere else. Make sets its ids to what they are.
_FURTHER_CALLS = {
    Spawning.PROCESSES: _FOR_PROCESSES,
    Spawning.EVENT_LOOP: _FOR_EVENT_LOOP,
    Spawning.BUILD_TOOLS: f"{_FOR_PROCESSES} {_FOR_EVENT_LOOP} {_FOR_BUILD_TOOLS}",
}

_CLONE_THREAD, _CLONE_NEW_NAMESPACES = 0x10000, 0x7E020000
# A shared mapping keeps all of its memory for as long as one page of it is mapped.
_MAP_SHARED, _MAP_ANONYMOUS, _MAP_GROWSDOWN, _MAP_HUGETLB = 0x1, 0x20, 0x100, 0x40000

# Classic BPF, over struct seccomp_data.
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT, _FOURTH_ARGUMENT = 0, 4, 16, 40


def _instruction(code: int, operand: int, *, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_so, skip_if_not, operand)


_ALLOW, _REFUSE = _instruction(_RETURN, 0x7FFF0000), _instruction(_RETURN, 0x50000 | errno.ENOSYS)


def _when(value: int, steps: list[bytes]) -> list[bytes]:
    return [_instruction(_IF_EQUAL, value, skip_if_not=len(steps)), *steps]


def _refuse_bits(argument: int, bits: int) -> list[bytes]:
    return [_instruction(_LOAD, argument), _instruction(_IF_ANY_BIT, bits, skip_if_not=1), _REFUSE]


def _call_numbers(abi: _Abi) -> dict[str, int]:
    header = resources.files("ziglang").joinpath(f"lib/libc/include/{abi.header}").read_text()
    return {name: int(number) for name, number in re.findall(r"^#define __NR_(\w+) \D*(\d+)\)?$", header, re.MULTILINE)}


def _rules(abi: _Abi, spawning: Spawning) -> list[bytes]:
    numbers = _call_numbers(abi)
    names = _ALWAYS.split() + _FURTHER_CALLS.get(spawning, "").split()
    allowed = [*(numbers[name] for name in names if name in numbers), *abi.private_calls]
    steps = [_instruction(_LOAD, _NUMBER)]
    for place, number in enumerate(allowed[1:], start=1):  # One step each, since no jump can pass 255.
        steps.append(_instruction(_IF_EQUAL, number, skip_if_so=len(allowed) - place))
    steps += _when(allowed[0], [_ALLOW])
    private_only = _refuse_bits(_FOURTH_ARGUMENT, _MAP_SHARED | _MAP_GROWSDOWN | _MAP_HUGETLB)
    if spawning is Spawning.BUILD_TOOLS:  # Go's tools map files so, and those lie in a folder of limited size.
        of_a_file = _instruction(_LOAD, _FOURTH_ARGUMENT), _instruction(_IF_ANY_BIT, _MAP_ANONYMOUS, skip_if_so=1)
        private_only = [*of_a_file, _ALLOW, *private_only]
    steps += _when(numbers.get("mmap2") or numbers["mmap"], [*private_only, _ALLOW])
    if spawning is not Spawning.NOTHING:  # Never clone3, whose flags a filter cannot see.
        clone = _refuse_bits(_FIRST_ARGUMENT, _CLONE_NEW_NAMESPACES)
        if spawning not in (Spawning.PROCESSES, Spawning.BUILD_TOOLS):
            clone += _instruction(_IF_ANY_BIT, _CLONE_THREAD, skip_if_so=1), _REFUSE
        steps += _when(numbers["clone"], [*clone, _ALLOW])
    return [*steps, _REFUSE]


@cache
def system_call_filter(spawning: Spawning) -> bytes:
    """One filter serves every host. It refuses all calls through any other ABI, such as x86's 32-bit one."""
    steps = [_instruction(_LOAD, _ARCH)]
    for abi in _X86_64, _AARCH64, _ARM:
        steps += _when(abi.audit_arch, _rules(abi, spawning))
    return b"".join([*steps, _REFUSE])
