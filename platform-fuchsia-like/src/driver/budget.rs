//! Kernel objects and memory held for clients, which the whole process has only so much of.

use crate::{Result, Status};
use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

/// Objects that each connection can have whatever the others hold.
const ASSURED_OBJECTS: u64 = 64;
/// Objects beyond those, among all connections. With the assured ones it stays under Linux's 65,530 mappings a process.
const SHARED_OBJECTS: u64 = 32_768;
/// Bytes that one connection may have imported.
const CONNECTION_BYTES: u64 = 16 << 30;

/// What one connection holds.
#[derive(Clone, Debug)]
pub(crate) struct Budget {
    shared_limit: u64,
    /// Among all connections.
    shared_objects: Arc<AtomicU64>,
    held: Arc<Held>,
}

#[derive(Debug, Default)]
struct Held {
    objects: AtomicU64,
    bytes: AtomicU64,
}

/// One object's part of a [`Budget`], returned when dropped.
#[derive(Debug)]
pub(crate) struct Share {
    budget: Budget,
    bytes: u64,
    is_shared: bool,
}

impl Budget {
    /// For a process that may hold this many handles. Each object takes one, and a quarter are kept for the rest.
    pub fn new(handles: u64) -> Self {
        Self { shared_limit: SHARED_OBJECTS.min(handles / 4 * 3), shared_objects: Arc::default(), held: Arc::default() }
    }

    /// The budget of another connection to the same driver.
    pub fn sibling(&self) -> Self {
        Self { held: Arc::default(), ..self.clone() }
    }

    pub fn bytes(&self) -> u64 {
        self.held.bytes.load(Ordering::Relaxed)
    }

    pub fn take(&self, bytes: u64) -> Result<Share> {
        let is_shared = self.held.objects.fetch_add(1, Ordering::Relaxed) >= ASSURED_OBJECTS;
        let shared = self.shared_objects.fetch_add(is_shared.into(), Ordering::Relaxed);
        let held_bytes = self.held.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        let share = Share { budget: self.clone(), bytes, is_shared };
        if held_bytes > CONNECTION_BYTES {
            Err(Status::OutOfResources.because(format!("a connection may import {CONNECTION_BYTES} bytes")))
        } else if is_shared && shared >= self.shared_limit {
            Err(Status::OutOfResources
                .because(format!("the driver's clients hold all its {} objects", self.shared_limit)))
        } else {
            Ok(share)
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.held.objects.fetch_sub(1, Ordering::Relaxed);
        self.budget.held.bytes.fetch_sub(self.bytes, Ordering::Relaxed);
        self.budget.shared_objects.fetch_sub(self.is_shared.into(), Ordering::Relaxed);
    }
}
