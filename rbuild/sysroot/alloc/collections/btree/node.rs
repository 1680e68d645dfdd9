//! B-tree nodes, whose entries are opaque bytes, and positions in them.
use crate::raw::{allocate, free};
use core::intrinsics::{copy, offset};

pub const CAPACITY: usize = 15;
pub const MIN_LEN: usize = CAPACITY / 2;
pub const NO_NODE: *mut Node = 0 as *mut Node;

/// The header of a node. The edges, if any, and then the entries follow it in the same block.
pub struct Node {
    pub parent: *mut Node,
    pub index_in_parent: usize,
    pub len: usize,
    pub entry_size: usize,
    pub entries: *mut u8,
    /// Null in a leaf.
    pub edges: *mut *mut Node,
}

const HEADER: usize = 48;

fn entries_offset(is_leaf: bool, align: usize) -> usize {
    (HEADER + if is_leaf { 0 } else { (CAPACITY + 1) * 8 } + align - 1) & !(align - 1)
}

impl Node {
    /// `align` is at least 8.
    pub unsafe fn new(is_leaf: bool, entry_size: usize, align: usize) -> *mut Node {
        let start = entries_offset(is_leaf, align);
        let block = allocate(start + CAPACITY * entry_size, align);
        unsafe {
            let edges = if is_leaf { 0 as *mut u8 } else { offset(block, HEADER as isize) } as *mut *mut Node;
            let entries = offset(block, start as isize);
            *(block as *mut Node) = Node { parent: NO_NODE, index_in_parent: 0, len: 0, entry_size, entries, edges };
        }
        block as *mut Node
    }
    pub unsafe fn free(node: *mut Node, align: usize) {
        unsafe {
            free(node as *mut u8, entries_offset((*node).is_leaf(), align) + CAPACITY * (*node).entry_size, align)
        }
    }
    #[inline]
    pub fn is_leaf(&self) -> bool { self.edges as usize == 0 }
    #[inline]
    pub fn entry(&self, index: usize) -> *mut u8 { unsafe { offset(self.entries, (index * self.entry_size) as isize) } }
    #[inline]
    pub unsafe fn edge(&self, index: usize) -> *mut Node { unsafe { *offset(self.edges, index as isize) } }
    pub unsafe fn set_edge(node: *mut Node, index: usize, child: *mut Node) {
        unsafe {
            *offset((*node).edges, index as isize) = child;
            (*child).parent = node;
            (*child).index_in_parent = index;
        }
    }
}

/// Moves `count` entries, within one node or between two. The caller updates the lengths.
pub unsafe fn move_entries(from: *mut Node, from_index: usize, to: *mut Node, to_index: usize, count: usize) {
    unsafe { copy((*from).entry(from_index) as *const u8, (*to).entry(to_index), count * (*from).entry_size) }
}

/// Like `move_entries`, for edges; has no effect on leaves.
pub unsafe fn move_edges(from: *mut Node, from_index: usize, to: *mut Node, to_index: usize, count: usize) {
    unsafe {
        if (*from).is_leaf() { return; }
        let source = offset((*from).edges as *const *mut Node, from_index as isize);
        copy(source, offset((*to).edges, to_index as isize), count);
        let mut index = to_index;
        while index < to_index + count {
            Node::set_edge(to, index, (*to).edge(index));
            index += 1;
        }
    }
}

/// An entry of any node, or a gap: the position before entry `index` of a leaf. Each gap has one representation.
#[derive(Clone, Copy)]
pub struct Position { pub node: *mut Node, pub index: usize }

pub const NULL_POSITION: Position = Position { node: NO_NODE, index: 0 };

impl Position {
    #[inline]
    pub fn is_null(self) -> bool { self.node as usize == 0 }
    #[inline]
    pub fn is(self, other: Position) -> bool { self.node == other.node && self.index == other.index }
    /// The entry's bytes, or null for `NULL_POSITION`.
    pub unsafe fn entry(self) -> *mut u8 {
        if self.node as usize == 0 { 0 as *mut u8 } else { unsafe { (*self.node).entry(self.index) } }
    }
    /// The first gap under edge `index`.
    pub unsafe fn first_gap(mut node: *mut Node, mut index: usize) -> Position {
        unsafe {
            while !(*node).is_leaf() {
                node = (*node).edge(index);
                index = 0;
            }
        }
        Position { node, index }
    }
    /// The last gap under edge `index`.
    pub unsafe fn last_gap(mut node: *mut Node, mut index: usize) -> Position {
        unsafe {
            while !(*node).is_leaf() {
                node = (*node).edge(index);
                index = (*node).len;
            }
        }
        Position { node, index }
    }
    #[inline]
    pub unsafe fn gap_after(self) -> Position { unsafe { Position::first_gap(self.node, self.index + 1) } }
    #[inline]
    pub unsafe fn gap_before(self) -> Position { unsafe { Position::last_gap(self.node, self.index) } }
    pub unsafe fn entry_after(self) -> Position {
        let Position { mut node, mut index } = self;
        unsafe {
            while node as usize != 0 && index == (*node).len {
                index = (*node).index_in_parent;
                node = (*node).parent;
            }
        }
        Position { node, index }
    }
    pub unsafe fn entry_before(self) -> Position {
        let Position { mut node, mut index } = self;
        unsafe {
            while node as usize != 0 && index == 0 {
                index = (*node).index_in_parent;
                node = (*node).parent;
            }
        }
        Position { node, index: index - 1 }
    }
}

/// The entries between two gaps. `remaining` is meaningful only for a whole tree.
#[derive(Clone, Copy)]
pub struct Span { pub front: Position, pub back: Position, pub remaining: usize }

// The typed wrappers' markers decide their auto traits.
unsafe impl Send for Position {}
unsafe impl Sync for Position {}

pub const EMPTY_SPAN: Span = Span { front: NULL_POSITION, back: NULL_POSITION, remaining: 0 };

impl Span {
    /// Null at the end.
    pub fn next(&mut self) -> *mut u8 {
        if self.front.is(self.back) { return 0 as *mut u8; }
        self.remaining -= 1;
        unsafe {
            let entry = self.front.entry_after();
            self.front = entry.gap_after();
            (*entry.node).entry(entry.index)
        }
    }
    pub fn next_back(&mut self) -> *mut u8 {
        if self.front.is(self.back) { return 0 as *mut u8; }
        self.remaining -= 1;
        unsafe {
            let entry = self.back.entry_before();
            self.back = entry.gap_before();
            (*entry.node).entry(entry.index)
        }
    }
}
