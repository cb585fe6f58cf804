//! Keeps draws that the driver makes for itself out of the application's queries.

use super::recount;
use crate::emit::prelude::*;
use crate::state::query::group::Group;

/// Runs `work` while the device counts nothing for a group of queries.
pub fn without<T>(ctx: &mut Context, group: Group, work: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let places: Vec<_> = ctx.state.queries.places_in(group).collect();
    let queries: Vec<_> = places.iter().filter_map(|&place| ctx.state.queries.active[place].take()).collect();
    if queries.is_empty() {
        return work(ctx);
    }
    ctx.state.dirty |= Dirty::CHECKS;
    queries.iter().filter(|_| group != Group::Primitives).for_each(|query| query.borrow_mut().end(ctx));
    let stopped = if group == Group::Primitives { recount(ctx) } else { Ok(()) };
    let result = stopped.and_then(|()| work(ctx));
    places.into_iter().zip(&queries).for_each(|(place, query)| ctx.state.queries.active[place] = Some(query.clone()));
    ctx.state.dirty |= Dirty::CHECKS;
    match group {
        Group::Primitives => recount(ctx)?,
        _ => queries.iter().try_for_each(|query| query.borrow_mut().resume(ctx))?,
    }
    result
}
