//! Statements, as structured control flow.

use rspirv::dr::Operand;
use rspirv::spirv::{LoopControl, Op, SelectionControl, Word};

use super::{Generator, MAX_OPERANDS};
use crate::editor::ids;
use crate::front::typed::{Expression, Loop, Section, Statement};
use crate::{Result, ensure};

/// Where `break` or `continue` goes.
pub struct Exit {
    label: Word,
    is_taken: bool,
}

impl<'a> Generator<'a> {
    pub(super) fn open(&mut self, label: Word) {
        self.editor.label(label);
        self.block = Some(label);
    }

    pub(super) fn close(&mut self, op: Op, operands: Vec<Operand>) {
        self.editor.statement(op, operands);
        self.block = None;
    }

    /// Says whether any code could get here.
    pub(super) fn jump(&mut self, target: Word) -> bool {
        let is_open = self.block.is_some();
        if is_open {
            self.close(Op::Branch, ids(&[target]));
        }
        is_open
    }

    fn selection(&mut self, merge: Word) {
        self.editor.statement(Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()]);
    }

    pub(super) fn branch_on(&mut self, condition: Word, [then, otherwise]: [Word; 2], merge: Word) {
        self.selection(merge);
        self.close(Op::BranchConditional, ids(&[condition, then, otherwise]));
    }

    pub(super) fn switch_on(&mut self, selector: Word, cases: &[(u32, Word)], default: Word, merge: Word) -> Result {
        ensure!(2 * cases.len() < MAX_OPERANDS as usize, "a switch has too many labels");
        let cases = cases.iter().flat_map(|&(value, label)| [Operand::LiteralBit32(value), Operand::IdRef(label)]);
        self.selection(merge);
        self.close(Op::Switch, ids(&[selector, default]).into_iter().chain(cases).collect());
        Ok(())
    }

    /// A construct has its merge block even if nothing goes there.
    fn merge(&mut self, label: Word, is_reached: bool) {
        self.open(label);
        if !is_reached {
            self.close(Op::Unreachable, Vec::new());
        }
    }

    pub(super) fn statements(&mut self, statements: &[Statement<'a>]) -> Result {
        statements
            .iter()
            .try_for_each(|statement| if self.block.is_some() { self.statement(statement) } else { Ok(()) })
    }

    fn statement(&mut self, statement: &Statement<'a>) -> Result {
        match statement {
            Statement::Evaluate(expression) => _ = self.reference(expression)?,
            Statement::Declare(id, initializer) => self.declare_local(*id, initializer.as_ref())?,
            Statement::If(condition, then, otherwise) => self.if_statement(condition, then, otherwise)?,
            Statement::Loop(repeated) => self.loop_statement(repeated)?,
            Statement::Switch(selector, sections) => self.switch(selector, sections)?,
            Statement::Break | Statement::Continue => {
                let exits = if matches!(statement, Statement::Break) { &mut self.breaks } else { &mut self.continues };
                let exit = exits.last_mut().expect("the checks found it in a loop or a switch");
                exit.is_taken = true;
                let label = exit.label;
                self.jump(label);
            }
            Statement::Discard => self.close(Op::Kill, Vec::new()),
            Statement::Return(None) => self.close(Op::Return, Vec::new()),
            Statement::Return(Some(value)) => {
                self.value(value).map(|value| self.close(Op::ReturnValue, ids(&[value])))?
            }
        }
        Ok(())
    }

    fn if_statement(
        &mut self,
        condition: &Expression<'a>,
        then: &[Statement<'a>],
        otherwise: &[Statement<'a>],
    ) -> Result {
        let condition = self.value(condition)?;
        if let Some(truth) = self.truth(condition) {
            return self.statements(if truth { then } else { otherwise });
        }
        let (first, merge) = (self.editor.fresh(), self.editor.fresh());
        let second = if otherwise.is_empty() { merge } else { self.editor.fresh() };
        self.branch_on(condition, [first, second], merge);
        let mut is_reached = otherwise.is_empty();
        for (label, body) in [(first, then), (second, otherwise)].into_iter().filter(|arm| arm.0 != merge) {
            self.open(label);
            self.statements(body)?;
            is_reached |= self.jump(merge);
        }
        self.merge(merge, is_reached);
        Ok(())
    }

    fn loop_statement(&mut self, &Loop { condition, tests_first, body, step }: &Loop<'a>) -> Result {
        let [header, start, next, merge] = [(); 4].map(|()| self.editor.fresh());
        self.jump(header);
        self.open(header);
        self.editor
            .statement(Op::LoopMerge, vec![Operand::IdRef(merge), Operand::IdRef(next), LoopControl::NONE.into()]);
        self.jump(start);
        self.open(start);
        let mut ends = false;
        if let Some(condition) = condition.filter(|_| tests_first) {
            let condition = self.value(&condition)?;
            ends = self.truth(condition) != Some(true);
            match self.truth(condition) {
                Some(true) => {}
                Some(false) => _ = self.jump(merge),
                None => {
                    let inside = self.editor.fresh();
                    self.close(Op::BranchConditional, ids(&[condition, inside, merge]));
                    self.open(inside);
                }
            }
        }
        self.breaks.push(Exit { label: merge, is_taken: false });
        self.continues.push(Exit { label: next, is_taken: false });
        self.statements(body)?;
        ends |= self.breaks.pop().is_some_and(|exit| exit.is_taken);
        let goes_on = self.continues.pop().is_some_and(|exit| exit.is_taken) | self.jump(next);
        self.open(next);
        step.filter(|_| goes_on).map(|step| self.reference(&step)).transpose()?;
        if let Some(condition) = condition.filter(|_| goes_on && !tests_first) {
            let condition = self.value(&condition)?;
            self.close(Op::BranchConditional, ids(&[condition, header, merge]));
            ends = true;
        }
        self.jump(header);
        self.merge(merge, ends);
        Ok(())
    }

    fn switch(&mut self, selector: &Expression<'a>, sections: &[Section<'a>]) -> Result {
        let (selector, merge) = (self.value(selector)?, self.editor.fresh());
        let find = |label| sections.iter().position(|section| section.labels.contains(&label));
        // Each section that can be entered, and its block.
        let (sections, labels, default): (_, Vec<_>, _) = match self.known.get(&selector) {
            Some(known) => {
                let Some(first) = find(Some(known.bits())).or(find(None)) else { return Ok(()) };
                (&sections[first..], vec![self.editor.fresh()], Some(0))
            }
            None if sections.is_empty() => return Ok(()),
            None => (sections, sections.iter().map(|_| self.editor.fresh()).collect(), find(None)),
        };
        let cases = sections
            .iter()
            .zip(&labels)
            .flat_map(|(section, &block)| section.labels.iter().flatten().map(move |&value| (value, block)));
        self.switch_on(selector, &cases.collect::<Vec<_>>(), default.map_or(merge, |section| labels[section]), merge)?;
        self.breaks.push(Exit { label: merge, is_taken: default.is_none() });
        for (index, section) in sections.iter().enumerate() {
            if let Some(&label) = labels.get(index) {
                self.jump(label);
                self.open(label);
            }
            self.statements(section.body)?;
        }
        let is_reached = self.breaks.pop().is_some_and(|exit| exit.is_taken) | self.jump(merge);
        self.merge(merge, is_reached);
        Ok(())
    }
}
