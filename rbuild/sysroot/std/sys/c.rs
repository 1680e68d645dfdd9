//! Declarations from glibc and libgcc. Storage for an opaque type has its largest size on any architecture.

const IS_AARCH64: bool = cfg!(target_arch = "aarch64");

pub const EINTR: i32 = 4;
pub const EBADF: i32 = 9;
pub const ENOTDIR: i32 = 20;
pub const EINVAL: i32 = 22;
pub const ERANGE: i32 = 34;
pub const ELOOP: i32 = 40;
pub const ETIMEDOUT: i32 = 110;
pub const EINPROGRESS: i32 = 115;

pub const O_WRONLY: i32 = 1;
pub const O_RDWR: i32 = 2;
pub const O_CREAT: i32 = 0o100;
pub const O_EXCL: i32 = 0o200;
pub const O_TRUNC: i32 = 0o1000;
pub const O_APPEND: i32 = 0o2000;
pub const O_DIRECTORY: i32 = if IS_AARCH64 { 0o40000 } else { 0o200000 };
pub const O_NOFOLLOW: i32 = if IS_AARCH64 { 0o100000 } else { 0o400000 };
pub const O_CLOEXEC: i32 = 0o2000000;
pub const F_GETFD: i32 = 1;
pub const F_SETFD: i32 = 2;
pub const F_GETFL: i32 = 3;
pub const F_DUPFD_CLOEXEC: i32 = 1030;
pub const FIONBIO: u64 = 0x5421;
pub const AT_FDCWD: i32 = -100;
pub const AT_SYMLINK_NOFOLLOW: i32 = 0x100;
pub const AT_REMOVEDIR: i32 = 0x200;
pub const AT_EMPTY_PATH: i32 = 0x1000;
pub const POLLIN: i16 = 1;
pub const POLLOUT: i16 = 4;

pub const SIGBUS: i32 = 7;
pub const SIGKILL: i32 = 9;
pub const SIGSEGV: i32 = 11;
pub const SIGPIPE: i32 = 13;
pub const SIG_DFL: usize = 0;
pub const SIG_IGN: usize = 1;

pub const SYS_GETTID: i64 = if IS_AARCH64 { 178 } else { 186 };
pub const SYS_FUTEX: i64 = if IS_AARCH64 { 98 } else { 202 };

/// The index of the word of a `ucontext_t` that holds the stack pointer.
pub const CONTEXT_STACK_POINTER: isize = if IS_AARCH64 { 54 } else { 20 };

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timespec { pub seconds: i64, pub nanos: i64 }

#[repr(C)]
pub struct PollFd { pub fd: i32, pub events: i16, pub returned_events: i16 }

#[repr(C)]
pub struct SigAction { pub handler: usize, pub mask: [u64; 16], pub flags: i32, pub restorer: usize }

#[repr(C)]
pub struct SignalStack { pub start: *mut u8, pub flags: i32, pub size: usize }

/// Storage for `posix_spawn_file_actions_t`.
pub type SpawnActions = [u64; 10];
/// Storage for `posix_spawnattr_t`.
pub type SpawnAttributes = [u64; 42];

unsafe extern "C" {
    pub static mut environ: *const *const u8;

    pub fn __errno_location() -> *mut i32;
    pub fn __cxa_thread_atexit_impl(run: unsafe extern "C" fn(*mut u8), data: *mut u8, owner: *const u8) -> i32;
    pub fn syscall(number: i64, ...) -> i64;
    pub fn abort() -> !;
    pub fn exit(status: i32) -> !;
    pub fn _exit(status: i32) -> !;
    pub fn pause() -> i32;
    pub fn dlsym(library: *mut u8, name: *const u8) -> *mut u8;
    pub fn getauxval(kind: u64) -> usize;

    pub fn malloc(size: usize) -> *mut u8;
    pub fn calloc(count: usize, size: usize) -> *mut u8;
    pub fn realloc(block: *mut u8, size: usize) -> *mut u8;
    pub fn memalign(align: usize, size: usize) -> *mut u8;
    pub fn free(block: *mut u8);
    pub fn mmap(address: *mut u8, len: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
    pub fn memchr(bytes: *const u8, byte: i32, len: usize) -> *const u8;
    pub fn memrchr(bytes: *const u8, byte: i32, len: usize) -> *const u8;
    pub fn strlen(text: *const u8) -> usize;
    pub fn strncmp(a: *const u8, b: *const u8, len: usize) -> i32;
    pub fn strtoul(text: *const u8, end: *mut *const u8, base: i32) -> usize;
    pub fn strerror(code: i32) -> *const u8;

    pub fn signal(number: i32, handler: usize) -> usize;
    pub fn sigaction(number: i32, action: *const SigAction, old: *mut SigAction) -> i32;
    pub fn sigaltstack(stack: *const SignalStack, old: *mut SignalStack) -> i32;
    pub fn sigabbrev_np(number: i32) -> *const u8;

    pub fn pthread_mutex_lock(mutex: *mut [u64; 6]) -> i32;
    pub fn pthread_mutex_trylock(mutex: *mut [u64; 6]) -> i32;
    pub fn pthread_mutex_unlock(mutex: *mut [u64; 6]) -> i32;
    pub fn pthread_rwlock_rdlock(lock: *mut [u64; 7]) -> i32;
    pub fn pthread_rwlock_wrlock(lock: *mut [u64; 7]) -> i32;
    pub fn pthread_rwlock_unlock(lock: *mut [u64; 7]) -> i32;
    pub fn pthread_attr_init(attributes: *mut [u64; 8]) -> i32;
    pub fn pthread_attr_setstacksize(attributes: *mut [u64; 8], size: usize) -> i32;
    pub fn pthread_attr_destroy(attributes: *mut [u64; 8]) -> i32;
    pub fn pthread_create(
        thread: *mut u64, attributes: *const [u64; 8], run: extern "C" fn(*mut u8) -> *mut u8, data: *mut u8,
    ) -> i32;
    pub fn pthread_join(thread: u64, result: *mut *mut u8) -> i32;
    pub fn pthread_detach(thread: u64) -> i32;
    pub fn pthread_self() -> u64;
    pub fn pthread_setname_np(thread: u64, name: *const u8) -> i32;
    pub fn pthread_once(state: *mut i32, initialize: extern "C" fn()) -> i32;
    pub fn pthread_key_create(key: *mut u32, destructor: extern "C" fn(*mut u8)) -> i32;
    pub fn pthread_setspecific(key: u32, value: *const u8) -> i32;
    pub fn sched_yield() -> i32;
    pub fn sched_getaffinity(pid: i32, size: usize, set: *mut [u64; 16]) -> i32;
    pub fn nanosleep(duration: *const Timespec, remaining: *mut Timespec) -> i32;
    pub fn clock_gettime(clock: i32, time: *mut Timespec) -> i32;
    pub fn getentropy(bytes: *mut u8, len: usize) -> i32;

    pub fn getenv(name: *const u8) -> *const u8;
    pub fn setenv(name: *const u8, value: *const u8, overwrite: i32) -> i32;
    pub fn unsetenv(name: *const u8) -> i32;
    pub fn getcwd(buffer: *mut u8, size: usize) -> *mut u8;
    pub fn chdir(path: *const u8) -> i32;
    pub fn chroot(path: *const u8) -> i32;
    pub fn getuid() -> u32;
    pub fn getpwuid_r(
        uid: u32, entry: *mut [*const u8; 6], buffer: *mut u8, size: usize, result: *mut *const u8
    ) -> i32;

    pub fn open(path: *const u8, flags: i32, ...) -> i32;
    pub fn openat(directory: i32, path: *const u8, flags: i32, ...) -> i32;
    pub fn close(fd: i32) -> i32;
    pub fn read(fd: i32, buffer: *mut u8, len: usize) -> isize;
    pub fn write(fd: i32, bytes: *const u8, len: usize) -> isize;
    pub fn readv(fd: i32, buffers: *const u8, count: i32) -> isize;
    pub fn writev(fd: i32, buffers: *const u8, count: i32) -> isize;
    pub fn pread(fd: i32, buffer: *mut u8, len: usize, offset: i64) -> isize;
    pub fn pwrite(fd: i32, bytes: *const u8, len: usize, offset: i64) -> isize;
    pub fn lseek(fd: i32, offset: i64, whence: i32) -> i64;
    pub fn fcntl(fd: i32, command: i32, ...) -> i32;
    pub fn ioctl(fd: i32, request: u64, ...) -> i32;
    pub fn poll(fds: *mut PollFd, count: usize, timeout_ms: i32) -> i32;
    pub fn pipe2(fds: *mut [i32; 2], flags: i32) -> i32;
    pub fn dup2(from: i32, to: i32) -> i32;
    pub fn isatty(fd: i32) -> i32;
    pub fn fsync(fd: i32) -> i32;
    pub fn fdatasync(fd: i32) -> i32;
    pub fn ftruncate(fd: i32, len: i64) -> i32;
    pub fn flock(fd: i32, operation: i32) -> i32;
    pub fn futimens(fd: i32, times: *const [Timespec; 2]) -> i32;
    pub fn statx(directory: i32, path: *const u8, flags: i32, mask: u32, status: *mut u8) -> i32;
    pub fn chmod(path: *const u8, mode: u32) -> i32;
    pub fn fchmod(fd: i32, mode: u32) -> i32;
    pub fn fchownat(directory: i32, path: *const u8, uid: u32, gid: u32, flags: i32) -> i32;
    pub fn mkdir(path: *const u8, mode: u32) -> i32;
    pub fn unlinkat(directory: i32, path: *const u8, flags: i32) -> i32;
    pub fn rename(from: *const u8, to: *const u8) -> i32;
    pub fn link(original: *const u8, link: *const u8) -> i32;
    pub fn symlink(original: *const u8, link: *const u8) -> i32;
    pub fn readlink(path: *const u8, buffer: *mut u8, size: usize) -> isize;
    pub fn realpath(path: *const u8, buffer: *mut u8) -> *mut u8;
    pub fn getdents64(fd: i32, buffer: *mut u8, size: usize) -> isize;

    pub fn getpid() -> i32;
    pub fn getppid() -> i32;
    pub fn fork() -> i32;
    pub fn execvp(program: *const u8, arguments: *const *const u8) -> i32;
    pub fn posix_spawnp(
        pid: *mut i32, program: *const u8, actions: *const SpawnActions, attributes: *const SpawnAttributes,
        arguments: *const *const u8, environment: *const *const u8,
    ) -> i32;
    pub fn posix_spawn_file_actions_init(actions: *mut SpawnActions) -> i32;
    pub fn posix_spawn_file_actions_destroy(actions: *mut SpawnActions) -> i32;
    pub fn posix_spawn_file_actions_adddup2(actions: *mut SpawnActions, from: i32, to: i32) -> i32;
    pub fn posix_spawn_file_actions_addchdir_np(actions: *mut SpawnActions, path: *const u8) -> i32;
    pub fn posix_spawnattr_init(attributes: *mut SpawnAttributes) -> i32;
    pub fn posix_spawnattr_destroy(attributes: *mut SpawnAttributes) -> i32;
    pub fn posix_spawnattr_setflags(attributes: *mut SpawnAttributes, flags: i16) -> i32;
    pub fn posix_spawnattr_setpgroup(attributes: *mut SpawnAttributes, group: i32) -> i32;
    pub fn posix_spawnattr_setsigdefault(attributes: *mut SpawnAttributes, signals: *const [u64; 16]) -> i32;
    pub fn waitpid(pid: i32, status: *mut i32, options: i32) -> i32;
    pub fn kill(pid: i32, signal: i32) -> i32;
    pub fn setuid(uid: u32) -> i32;
    pub fn setgid(gid: u32) -> i32;
    pub fn setgroups(count: usize, groups: *const u32) -> i32;
    pub fn setpgid(pid: i32, group: i32) -> i32;

    pub fn socket(family: i32, kind: i32, protocol: i32) -> i32;
    pub fn socketpair(family: i32, kind: i32, protocol: i32, fds: *mut [i32; 2]) -> i32;
    pub fn bind(fd: i32, address: *const u8, len: u32) -> i32;
    pub fn connect(fd: i32, address: *const u8, len: u32) -> i32;
    pub fn listen(fd: i32, backlog: i32) -> i32;
    pub fn accept4(fd: i32, address: *mut u8, len: *mut u32, flags: i32) -> i32;
    pub fn getsockname(fd: i32, address: *mut u8, len: *mut u32) -> i32;
    pub fn getpeername(fd: i32, address: *mut u8, len: *mut u32) -> i32;
    pub fn getsockopt(fd: i32, level: i32, name: i32, value: *mut u8, len: *mut u32) -> i32;
    pub fn setsockopt(fd: i32, level: i32, name: i32, value: *const u8, len: u32) -> i32;
    pub fn sendto(fd: i32, bytes: *const u8, len: usize, flags: i32, address: *const u8, address_len: u32) -> isize;
    pub fn recvfrom(fd: i32, buffer: *mut u8, len: usize, flags: i32, address: *mut u8, address_len: *mut u32) -> isize;
    pub fn shutdown(fd: i32, how: i32) -> i32;
    pub fn getaddrinfo(host: *const u8, service: *const u8, hints: *const AddrInfo, list: *mut *mut AddrInfo) -> i32;
    pub fn freeaddrinfo(list: *mut AddrInfo);
    pub fn gai_strerror(code: i32) -> *const u8;
}

#[repr(C)]
pub struct AddrInfo {
    pub flags: i32,
    pub family: i32,
    pub kind: i32,
    pub protocol: i32,
    pub address_len: u32,
    pub address: *const u8,
    pub name: *const u8,
    pub next: *mut AddrInfo,
}

unsafe extern "C" {
    pub fn _Unwind_Backtrace(visit: extern "C" fn(*mut u8, *mut u8) -> i32, data: *mut u8) -> i32;
    pub fn _Unwind_GetIP(context: *mut u8) -> usize;
}

unsafe extern "C-unwind" {
    pub fn _Unwind_RaiseException(exception: *mut u8) -> i32;
}
