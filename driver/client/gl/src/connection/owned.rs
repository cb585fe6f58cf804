//! Counted ownership of the server's objects, and their deferred destruction.

use std::cell::RefCell;
use std::rc::Rc;

use mgpipe_core::{Handle, calls, kind};
use mgpipe_pipe::Minted;

use super::Connection;

impl Connection {
    pub(crate) fn own<K: Destructible>(&self, handle: Handle<K>) -> Owned<K> {
        let guard = QueueOnDrop { object: K::erase(handle), queue: Rc::clone(&self.destruction_queue) };
        Owned { handle, _guard: Rc::new(guard) }
    }

    /// Destroys the objects whose last owner has gone.
    pub(crate) fn destroy_queued(&mut self) {
        if self.destruction_queue.borrow().is_empty() {
            return;
        }
        let mut queued = self.destruction_queue.take();
        queued.sort_unstable_by_key(AnyHandle::rank);
        queued.drain(..).for_each(|object| object.destroy(self));
        self.destruction_queue.replace(queued);
    }
}

/// A kind of object that an [`Owned`] can destroy.
pub trait Destructible: Minted {
    #[doc(hidden)]
    fn erase(handle: Handle<Self>) -> AnyHandle;
}

macro_rules! destructible {
    ($($rank:literal $kind:ident $method:ident $call:ident $field:ident;)*) => {
        #[doc(hidden)]
        #[derive(Clone, Copy)]
        pub enum AnyHandle { $($kind(Handle<kind::$kind>)),* }

        impl AnyHandle {
            fn rank(&self) -> u8 {
                match self { $(Self::$kind(_) => $rank),* }
            }

            fn destroy(self, connection: &mut Connection) {
                match self {
                    Self::Query(query) => connection.inbox.forget_query(query),
                    Self::Texture(texture) if !connection.dma_bufs.is_empty() => _ = connection.dma_bufs.remove(&texture),
                    _ => {}
                }
                match self {$(
                    Self::$kind($field) => {
                        connection.pipe.$method(&calls::$call { $field });
                        connection.handles.release($field);
                    }
                )*}
            }
        }

        $(impl Destructible for kind::$kind {
            fn erase(handle: Handle<Self>) -> AnyHandle {
                AnyHandle::$kind(handle)
            }
        })*
    };
}

// An object goes before those of a higher rank, which it may refer to.
destructible! {
    0 Context destroy_context DestroyContext context;
    1 Feedback destroy_feedback DestroyFeedback feedback;
    1 View destroy_view DestroyView view;
    2 Buffer destroy_buffer DestroyBuffer buffer;
    2 Texture destroy_texture DestroyTexture texture;
    2 Sampler destroy_sampler DestroySampler sampler;
    2 RenderState destroy_render_state DestroyRenderState render_state;
    2 VertexLayout destroy_vertex_layout DestroyVertexLayout layout;
    2 Program destroy_program DestroyProgram program;
    2 Query destroy_query DestroyQuery query;
}

/// A share in an object on the server, which is destroyed at the next flush or creation after the last share goes.
///
/// Whoever holds a view or a feedback also holds a share in what that refers to.
pub struct Owned<K> {
    handle: Handle<K>,
    _guard: Rc<QueueOnDrop>,
}

/// Objects that have no owner left. Their destruction is deferred, since a `Drop` cannot reach the pipe.
pub(super) type DestructionQueue = Rc<RefCell<Vec<AnyHandle>>>;

struct QueueOnDrop {
    object: AnyHandle,
    queue: DestructionQueue,
}

impl Drop for QueueOnDrop {
    fn drop(&mut self) {
        self.queue.borrow_mut().push(self.object);
    }
}

impl<K> Owned<K> {
    #[inline]
    pub fn handle(&self) -> Handle<K> {
        self.handle
    }
}

impl<K> Clone for Owned<K> {
    fn clone(&self) -> Self {
        Self { handle: self.handle, _guard: Rc::clone(&self._guard) }
    }
}
