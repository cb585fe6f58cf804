//! Contexts, and the one that calls now use.

use crate::{
    Session,
    fault::{Checked, decline_unless, ensure},
    objects::over_quota,
    readiness::Topologies,
};
use mgpipe_backend::{Dirty, State};
use mgpipe_core::{Handle, calls::*, capabilities::Features, kind};
use std::mem;

/// What one context has bound.
#[derive(Default)]
pub(crate) struct Context {
    pub state: State,
    /// The active query of elapsed time. The counters are in the state.
    pub timer: Handle<kind::Query>,
    pub condition: SetCondition,
}

/// The current context, moved out of its table so that a call reaches it in one step. A blank one holds its place.
///
/// The two sets lie apart. Side by side they would be changed as one word, and a load of that after a store to half of
/// it waits for all of the driver's stores to drain.
#[repr(C)]
pub(crate) struct Current {
    /// What the back end has not yet seen.
    pub dirty: Dirty,
    pub handle: Handle<kind::Context>,
    pub context: Box<Context>,
    /// What has changed since a draw last passed its checks.
    pub unchecked: Dirty,
    /// What that draw's state allowed.
    pub topologies: Topologies,
}

impl Default for Current {
    fn default() -> Self {
        Self {
            handle: Handle::NULL,
            context: Box::default(),
            dirty: Dirty::all(),
            unchecked: Dirty::all(),
            topologies: Topologies::default(),
        }
    }
}

impl Current {
    /// The bound state, for a call that is about to change the part `what`.
    #[inline]
    pub fn change(&mut self, what: Dirty) -> Checked<&mut State> {
        self.ensure_present()?;
        self.touch(what);
        Ok(&mut self.context.state)
    }

    #[inline]
    pub fn ensure_present(&self) -> Checked {
        ensure!(!self.handle.is_null(), "no context is current");
        Ok(())
    }

    #[inline]
    pub fn touch(&mut self, what: Dirty) {
        self.dirty |= what;
        self.unchecked |= what;
    }
}

/// Makes `slot` null if it holds `handle`, and then gives `what`.
pub(crate) fn forget<K>(slot: &mut Handle<K>, handle: Handle<K>, what: Dirty) -> Dirty {
    forget_all(std::slice::from_mut(slot), |&slot| slot == handle, what)
}

/// Empties the slots that `holds` picks, and gives `what` if there were any.
pub(crate) fn forget_all<T: Default>(slots: &mut [T], holds: impl Fn(&T) -> bool, what: Dirty) -> Dirty {
    let mut changed = Dirty::empty();
    for slot in slots.iter_mut().filter(|slot| holds(slot)) {
        *slot = T::default();
        changed = what;
    }
    changed
}

impl Session {
    pub(crate) fn create_context(&mut self, call: &CreateContext) -> Checked {
        self.create(call.context, |session| {
            let quota = session.objects.quotas.contexts;
            let has_room = session.objects.contexts.count() < quota as usize;
            has_room.then(Box::default).ok_or_else(|| over_quota(quota, "contexts"))
        })
    }

    pub(crate) fn destroy_context(&mut self, call: &DestroyContext) -> Checked {
        let mut context = self.objects.remove(call.context)?;
        if self.current.handle == call.context {
            context = Some(mem::take(&mut self.current).context);
        }
        context.map_or(Ok(()), |context| self.abandon_queries(&context))
    }

    /// A context whose creation was refused can be current. It forgets its bindings when another takes its turn.
    pub(crate) fn switch_context(&mut self, call: &SwitchContext) -> Checked {
        ensure!(!call.context.is_null(), "the context is null");
        self.objects.contexts.find(call.context)?;
        if call.context == self.current.handle {
            return Ok(());
        }
        match self.objects.contexts.get_mut(self.current.handle) {
            Ok(place) => mem::swap(place, &mut self.current.context),
            Err(_) => {
                let context = mem::take(&mut self.current.context);
                self.abandon_queries(&context)?;
            }
        }
        self.current.handle = call.context;
        self.current.touch(Dirty::all());
        mem::swap(self.objects.contexts.get_mut(call.context)?, &mut self.current.context);
        Ok(())
    }

    /// Lets `forget` take a dying object out of every context. It says which parts of the state it changed.
    pub(crate) fn unbind(&mut self, forget: impl Fn(&mut Context) -> Dirty) {
        for context in self.objects.contexts.values_mut() {
            forget(context);
        }
        let changed = forget(&mut self.current.context);
        self.current.touch(changed);
    }

    /// Declines a call that needs features which the device lacks.
    #[inline]
    pub(crate) fn need(&self, features: Features) -> Checked {
        let lacking = features.difference(self.capabilities.features);
        decline_unless!(lacking.is_empty(), "the device lacks {lacking:?}");
        Ok(())
    }

    /// As [`need`](Self::need), where the call uses the features only sometimes.
    #[inline]
    pub(crate) fn need_if(&self, is_used: bool, features: Features) -> Checked {
        if is_used { self.need(features) } else { Ok(()) }
    }
}
