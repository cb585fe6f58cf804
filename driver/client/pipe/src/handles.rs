//! A connection's supply of handles.

use mgpipe_core::{Handle, handle, kind, limits::SLOTS};

/// No front end's texture has this slot, which is for a link's own use.
pub const SCRATCH_TEXTURE_SLOT: u32 = 0;

type Minter<K> = handle::Minter<K, Vec<Handle<K>>>;

/// A kind of object whose handles [`Handles`] mints.
pub trait Minted: Sized {
    #[doc(hidden)]
    fn minter(handles: &mut Handles) -> &mut Minter<Self>;
}

macro_rules! minters {
    ($($field:ident: $kind:ident),*) => {
        /// A minter for each kind of object.
        #[derive(Debug)]
        pub struct Handles { $($field: Minter<kind::$kind>),* }

        impl Default for Handles {
            fn default() -> Self {
                let mut handles = Self { $($field: Minter::new(SLOTS)),* };
                let _scratch = handles.textures.mint();
                handles
            }
        }

        $(impl Minted for kind::$kind {
            fn minter(handles: &mut Handles) -> &mut Minter<Self> {
                &mut handles.$field
            }
        })*
    };
}

minters! {
    contexts: Context, buffers: Buffer, textures: Texture, views: View, samplers: Sampler, render_states: RenderState,
    vertex_layouts: VertexLayout, programs: Program, queries: Query, feedbacks: Feedback, surfaces: Surface
}

impl Handles {
    /// A new handle, or `None` if the connection has all the objects of that kind that it may.
    pub fn mint<K: Minted>(&mut self) -> Option<Handle<K>> {
        K::minter(self).mint()
    }

    /// Takes back the handle of an object whose destruction has been sent.
    pub fn release<K: Minted>(&mut self, handle: Handle<K>) {
        K::minter(self).release(handle);
    }
}
