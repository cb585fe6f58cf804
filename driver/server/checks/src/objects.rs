//! A connection's objects, and the quotas that bound them.

use crate::{
    Session,
    buffers::Buffer,
    contexts::Context,
    fault::{Checked, Stop},
    feedback::Feedback,
    programs::Program,
    queries::Query,
    state_objects::{RenderState, VertexLayout},
    surfaces::Surface,
    textures::Texture,
    views::View,
};
use mgpipe_core::{
    Handle,
    events::Refusal,
    handle::{self, Kind, Slot},
    kind, limits,
};

/// The most that one connection may hold. A creation past `objects`, `contexts` or `memory_bytes` is out of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quotas {
    /// Handles of each kind use slots below this, which bounds the tables. A later slot is a fault.
    pub slots: u32,
    /// Live objects of all kinds together.
    pub objects: u32,
    /// Live contexts. Destroying an object visits each.
    pub contexts: u32,
    /// The bytes in buffers, textures and programs.
    pub memory_bytes: u64,
}

impl Default for Quotas {
    fn default() -> Self {
        Self { slots: limits::SLOTS, objects: limits::SLOTS, contexts: 1024, memory_bytes: 16 << 30 }
    }
}

/// What a handle names: an object, or the reason that there is none.
type Entry<K> = Result<<K as Stored>::Object, Refusal>;

/// The objects of one kind.
pub(crate) struct Table<K: Stored>(handle::Table<K, Entry<K>, Vec<Slot<Entry<K>>>>);

impl<K: Stored> Table<K> {
    /// The object. A handle that names nothing is a fault, and one whose creation was refused is refused again.
    #[inline]
    pub fn get(&self, handle: Handle<K>) -> Checked<&K::Object> {
        self.0.get(handle)?.as_ref().map_err(|&refusal| never_made::<K>(refusal))
    }

    /// As [`get`](Self::get), to change.
    #[inline]
    pub fn get_mut(&mut self, handle: Handle<K>) -> Checked<&mut K::Object> {
        self.0.get_mut(handle)?.as_mut().map_err(|&mut refusal| never_made::<K>(refusal))
    }

    /// The object, or `None` if the handle is null or its creation was refused.
    #[inline]
    pub fn find(&self, handle: Handle<K>) -> Checked<Option<&K::Object>> {
        if handle.is_null() { Ok(None) } else { Ok(self.0.get(handle)?.as_ref().ok()) }
    }

    /// The handle as a back end may see it: live or null.
    #[inline]
    pub fn bindable(&self, handle: Handle<K>) -> Checked<Handle<K>> {
        Ok(self.find(handle)?.map_or(Handle::NULL, |_| handle))
    }

    /// Every object.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut K::Object> {
        self.0.iter_mut().filter_map(|(_, entry)| entry.as_mut().ok())
    }

    /// The number of handles in use.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

#[cold]
fn never_made<K: Kind>(refusal: Refusal) -> Box<Stop> {
    Stop::refused(refusal, format_args!("it uses a {} whose creation was refused", K::NAME))
}

/// A kind of object that the server keeps.
pub(crate) trait Stored: Kind + Sized {
    /// What the checks need to remember.
    type Object;

    fn table(objects: &mut Objects) -> &mut Table<Self>;
}

macro_rules! tables {
    ($($table:ident: $kind:ident => $object:ty,)*) => {
        pub(crate) struct Objects {
            $(pub $table: Table<kind::$kind>,)*
            pub quotas: Quotas,
            live: u32,
            memory_bytes: u64,
        }

        impl Objects {
            pub fn new(quotas: Quotas) -> Self {
                let slots = quotas.slots.min(limits::SLOTS);
                Self { $($table: Table(handle::Table::new(slots)),)* quotas, live: 0, memory_bytes: 0 }
            }
        }

        $(impl Stored for kind::$kind {
            type Object = $object;

            fn table(objects: &mut Objects) -> &mut Table<Self> {
                &mut objects.$table
            }
        })*
    };
}

tables! {
    contexts: Context => Box<Context>,
    buffers: Buffer => Buffer,
    textures: Texture => Texture,
    views: View => View,
    samplers: Sampler => (),
    render_states: RenderState => RenderState,
    layouts: VertexLayout => Box<VertexLayout>,
    programs: Program => Box<Program>,
    queries: Query => Query,
    feedbacks: Feedback => Box<Feedback>,
    surfaces: Surface => Surface,
}

impl Objects {
    /// Gives back memory that [`Session::with_memory`] took.
    pub fn release_memory(&mut self, bytes: u64) {
        self.memory_bytes -= bytes;
    }

    /// Frees a handle, and gives its object if that was ever made.
    pub fn remove<K: Stored>(&mut self, handle: Handle<K>) -> Checked<Option<K::Object>> {
        let object = K::table(self).0.remove(handle)?.ok();
        self.live -= u32::from(object.is_some());
        Ok(object)
    }
}

/// The refusal for going past a quota.
pub(crate) fn over_quota(quota: impl Into<u64>, of_what: &str) -> Box<Stop> {
    Stop::refused(Refusal::OutOfMemory, format_args!("the quota of {} {of_what} has no room", quota.into()))
}

impl Session {
    /// Gives `handle` to the object that `make` builds. If that is refused, the handle stays taken, with no object.
    pub(crate) fn create<K: Stored>(
        &mut self,
        handle: Handle<K>,
        make: impl FnOnce(&mut Self) -> Checked<K::Object>,
    ) -> Checked {
        K::table(&mut self.objects).0.check_vacant(handle)?;
        let quota = self.objects.quotas.objects;
        let made = if self.objects.live < quota { make(self) } else { Err(over_quota(quota, "objects")) };
        let (entry, outcome) = match made {
            Ok(object) => (Ok(object), Ok(())),
            Err(stop) => match *stop {
                Stop::Refused(refusal, _) => (Err(refusal), Err(stop)),
                _ => return Err(stop),
            },
        };
        K::table(&mut self.objects).0.insert(handle, entry)?;
        self.objects.live += u32::from(outcome.is_ok());
        outcome
    }

    /// Takes `bytes` from the quota of memory, provided that `allocate` succeeds.
    pub(crate) fn with_memory(&mut self, bytes: u64, allocate: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let quota = self.objects.quotas.memory_bytes;
        let total = self.objects.memory_bytes.checked_add(bytes).filter(|&total| total <= quota);
        let total = total.ok_or_else(|| over_quota(quota, "bytes"))?;
        allocate(self)?;
        self.objects.memory_bytes = total;
        Ok(())
    }
}
