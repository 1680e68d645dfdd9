//! Linux's additions to Unix.

pub mod raw {
    pub type blkcnt_t = u64;
    pub type blksize_t = u64;
    pub type dev_t = u64;
    pub type ino_t = u64;
    pub type mode_t = u32;
    pub type nlink_t = u64;
    pub type off_t = u64;
    pub type pthread_t = u64;
    pub type time_t = i64;

    pub type stat = cfg_select! { target_arch = "aarch64" => { layouts::Aarch64Stat } _ => { layouts::X86Stat } };

    mod layouts {
        #[derive(Clone)] #[repr(C)]
        pub struct X86Stat {
            pub st_dev: u64, pub st_ino: u64, pub st_nlink: u64, pub st_mode: u32, pub st_uid: u32, pub st_gid: u32,
            pub __pad0: i32, pub st_rdev: u64, pub st_size: i64, pub st_blksize: i64, pub st_blocks: i64,
            pub st_atime: i64, pub st_atime_nsec: i64, pub st_mtime: i64, pub st_mtime_nsec: i64, pub st_ctime: i64,
            pub st_ctime_nsec: i64, pub __unused: [i64; 3],
        }

        #[derive(Clone)] #[repr(C)]
        pub struct Aarch64Stat {
            pub st_dev: u64, pub st_ino: u64, pub st_mode: u32, pub st_nlink: u32, pub st_uid: u32, pub st_gid: u32,
            pub st_rdev: u64, pub __pad1: u64, pub st_size: i64, pub st_blksize: i32, pub __pad2: i32,
            pub st_blocks: i64, pub st_atime: i64, pub st_atime_nsec: i64, pub st_mtime: i64, pub st_mtime_nsec: i64,
            pub st_ctime: i64, pub st_ctime_nsec: i64, pub __unused: [i32; 2],
        }
    }
}

pub mod fs {
    use super::raw::stat;
    use crate::os::unix::fs::MetadataExt as _;

    macro_rules! renamed {
        ($($name:ident = $method:ident: $type:ty),*) => {
            pub trait MetadataExt {
                fn as_raw_stat(&self) -> &stat;
                $(fn $name(&self) -> $type;)*
            }
            impl MetadataExt for crate::fs::Metadata {
                /// `Metadata` holds a `statx`, so each call of this deprecated method leaks a converted copy.
                fn as_raw_stat(&self) -> &stat {
                    let zeroed: stat = unsafe { core::mem::zeroed() };
                    Box::leak(Box::new(stat { $($name: self.$method() as _,)* ..zeroed }))
                }
                $(fn $name(&self) -> $type { self.$method() })*
            }
        };
    }
    renamed!(
        st_dev = dev: u64, st_ino = ino: u64, st_mode = mode: u32, st_nlink = nlink: u64, st_uid = uid: u32,
        st_gid = gid: u32, st_rdev = rdev: u64, st_size = size: u64, st_atime = atime: i64,
        st_atime_nsec = atime_nsec: i64, st_mtime = mtime: i64, st_mtime_nsec = mtime_nsec: i64, st_ctime = ctime: i64,
        st_ctime_nsec = ctime_nsec: i64, st_blksize = blksize: u64, st_blocks = blocks: u64
    );
}

pub mod net {
    use crate::io::Result;
    use crate::os::unix::net::SocketAddr;
    use crate::sys::socket::SocketOption;

    pub trait SocketAddrExt {
        fn from_abstract_name<N: AsRef<[u8]>>(name: N) -> Result<SocketAddr>;
        fn as_abstract_name(&self) -> Option<&[u8]>;
    }
    impl SocketAddrExt for SocketAddr {
        fn from_abstract_name<N: AsRef<[u8]>>(name: N) -> Result<SocketAddr> {
            SocketAddr::with_name(name.as_ref(), 1, &"abstract socket name must be shorter than SUN_LEN")
        }
        fn as_abstract_name(&self) -> Option<&[u8]> { if let [0, name @ ..] = self.name() { Some(name) } else { None } }
    }

    const QUICK_ACK: SocketOption = (6, 12);

    crate::os::extension!(TcpStreamExt: Sealed for crate::net::TcpStream {
        fn set_quickack(&self, quickack: bool) -> Result<()> { self.0.set(QUICK_ACK, quickack as i32) }
        fn quickack(&self) -> Result<bool> { Ok(self.0.get::<i32>(QUICK_ACK)? != 0) }
    });
}
