//! Conditional rendering. While a result has yet to come, the server holds plain draws to the condition. Anything else
//! [settles](settle) it here first.

use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::emit::tracker;
use crate::state::query::Condition;

pub fn begin(ctx: &mut Context, condition: Condition) {
    let (known, part) = (condition.query.borrow().known(&ctx.state), condition.query.borrow().sole_part(&ctx.state));
    match part.filter(|_| known.is_none()) {
        Some(query) => {
            let Condition { is_inverted, waits, .. } = condition;
            send(ctx, &calls::SetCondition { query, is_inverted, waits, ..Default::default() });
            ctx.state.queries.unsettled = Some(condition);
            if !ctx.state.draws.rules.is_plain {
                ctx.state.dirty |= Dirty::CHECKS;
            }
        }
        None => decide(ctx, &condition, Lock::Release),
    }
}

pub fn end(ctx: &mut Context) {
    withdraw(ctx);
    ctx.state.queries.discards = false;
}

/// Makes `discards` hold for what follows. It may wait.
#[inline]
pub fn settle(ctx: &mut Context) {
    if ctx.state.queries.unsettled.is_some()
        && let Some(condition) = withdraw(ctx)
    {
        decide(ctx, &condition, Lock::Keep);
    }
}

fn decide(ctx: &mut Context, &Condition { ref query, waits, is_inverted }: &Condition, lock: Lock) {
    let result = if waits { query.borrow_mut().result_with(ctx, true, lock) } else { query.borrow().known(&ctx.state) };
    ctx.state.queries.discards = result.is_some_and(|value| (value == 0) != is_inverted);
}

fn withdraw(ctx: &mut Context) -> Option<Condition> {
    ctx.state.queries.unsettled.take().inspect(|_| send(ctx, &calls::SetCondition::default()))
}

fn send(ctx: &mut Context, call: &calls::SetCondition) {
    tracker::activate(ctx);
    ctx.connection.pipe.set_condition(call);
}
