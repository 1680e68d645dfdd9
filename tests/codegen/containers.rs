#![allow(warnings)]
use std::cell::RefCell;
use std::collections::*;
use std::ffi::{CString, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
#[repr(align(32))]
struct Aligned(u8);
struct Order { rows: Vec<Vec<u16>>, path: PathBuf, tags: HashMap<u8, Vec<String>> }
fn main() {
    let order = Order { rows: vec![vec![1, 2], vec![], vec![3]], path: "a/b".into(), tags: HashMap::from([(7, vec!["x".into()])]) };
    let strings = (OsString::from("os"), CString::new("c").unwrap(), Path::new("p"), Box::<str>::from("boxed"));
    let mut small: HashMap<u8, Vec<String>> = (0..6).map(|key| (key, vec![format!("v{key}")])).collect();
    small.retain(|key, _| key % 2 == 1);
    let empty = HashMap::<u8, Vec<String>>::new();
    let large: HashSet<u32> = (100..140).collect();
    let tree: BTreeMap<u8, Aligned> = (0..40).map(|key| (key, Aligned(key * 2))).collect();
    let mut deque = VecDeque::from([0, 1, 2]);
    deque.pop_front();
    deque.push_back(3);
    let lists = (deque, LinkedList::from([Aligned(4), Aligned(5)]), BTreeSet::from([6u8]), BinaryHeap::from([7]));
    let shared = vec![Rc::new(RefCell::new(Box::new(Some(vec![8u16]))))];
    let unsized_values = (Rc::<str>::from("text"), Arc::<[u16]>::from([9, 10]));
    let mutex = Mutex::new(11u32);
    let boxed: (Box<(u8, u8)>, Box<dyn Send>) = (Box::new((12, 13)), Box::new(0));
    let weak = (Rc::downgrade(&Rc::new(0u8)), std::rc::Weak::<u8>::new());
    let guards = (mutex.lock().unwrap(), shared[0].borrow());
    std::hint::black_box(0); // all are initialized
}
