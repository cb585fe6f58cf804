//! Statements.

use foldhash::HashSet;

use super::Checker;
use crate::front::features::Feature;
use crate::front::fold;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{self, Child, Condition};
use crate::front::typed::{Expression, FunctionId, Kind, Loop, Section, Signature, Statement, Type, Value};
use crate::{Result, Stage};

/// Where the checker is, within a function.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub function: FunctionId,
    pub signature: Signature<'a>,
    pub has_return: bool,
    pub within: Within,
}

#[derive(Clone, Copy, Default)]
pub struct Within {
    /// Any statement that may not run its parts just once.
    pub control_flow: bool,
    a_loop: bool,
    /// The depth of the scope that holds the innermost switch's labels.
    switch: Option<usize>,
}

impl<'a> Body<'a> {
    pub fn new(function: FunctionId, signature: Signature<'a>) -> Self {
        Self { function, signature, has_return: false, within: Within::default() }
    }
}

impl<'a> Checker<'a> {
    fn body(&mut self) -> &mut Body<'a> {
        self.shader.body.as_mut().expect("statements are in functions")
    }

    pub(super) fn is_among_cases(&self) -> bool {
        self.shader.body.is_some_and(|body| body.within.switch == Some(self.shader.symbols.depth()))
    }

    /// Checks the parts of a control statement, in a scope of their own.
    fn controlled<T>(
        &mut self,
        enter: impl FnOnce(&mut Within, usize),
        check: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scoped(|checker| {
            let (outer, depth) = (checker.body().within, checker.shader.symbols.depth());
            checker.body().within.control_flow = true;
            enter(&mut checker.body().within, depth);
            let checked = check(checker);
            checker.body().within = outer;
            checked
        })
    }

    pub(super) fn statements(&mut self, statements: &[tree::Statement<'a>]) -> Result<&'a [Statement<'a>]> {
        let mut code = Vec::new();
        statements.iter().try_for_each(|statement| self.statement(statement, &mut code))?;
        Ok(self.keep_all(&code))
    }

    fn branch(&mut self, statement: &tree::Statement<'a>) -> Result<&'a [Statement<'a>]> {
        self.controlled(|_, _| {}, |checker| checker.statements(std::slice::from_ref(statement)))
    }

    fn statement(&mut self, statement: &tree::Statement<'a>, code: &mut Vec<Statement<'a>>) -> Result {
        use tree::Statement as Written;
        let within = self.body().within;
        let checked = match *statement {
            Written::Empty => return Ok(()),
            Written::Declaration(declaration) => return self.declaration(&declaration, code),
            Written::Compound(inner) => {
                return self
                    .scoped(|checker| inner.iter().try_for_each(|statement| checker.statement(statement, code)));
            }
            Written::For { start, condition, step, body } => return self.for_loop(start, condition, step, body, code),
            Written::Expression(expression) => Statement::Evaluate(self.expression(expression)?),
            Written::If(condition, then, otherwise) => {
                let (condition, then) = (self.condition(condition)?, self.branch(then)?);
                Statement::If(
                    self.keep(condition),
                    then,
                    otherwise.map_or(Ok(&[][..]), |otherwise| self.branch(otherwise))?,
                )
            }
            Written::Switch(selector, body) => self.switch(selector, body)?,
            Written::Label(place, _) => fail!(place, "a label must be directly inside a switch"),
            Written::DoWhile(body, condition) => {
                let body = self.controlled(
                    |within, _| within.a_loop = true,
                    |checker| checker.statements(std::slice::from_ref(body)),
                )?;
                let condition = Some(self.condition(condition)?);
                Statement::Loop(self.keep(Loop { condition, tests_first: false, body, step: None }))
            }
            Written::Break(_) if within.a_loop || within.switch.is_some() => Statement::Break,
            Written::Break(place) => fail!(place, "'break' must be inside a loop or a switch"),
            Written::Continue(_) if within.a_loop => Statement::Continue,
            Written::Continue(place) => fail!(place, "'continue' must be inside a loop"),
            Written::Discard(_) if self.stage == Stage::Fragment => Statement::Discard,
            Written::Discard(place) => fail!(place, "only a fragment shader can discard"),
            Written::Return(place, value) => Statement::Return(self.returned(value, place)?),
        };
        code.push(checked);
        Ok(())
    }

    pub(super) fn condition(&mut self, condition: Child<'a>) -> Result<Expression<'a>> {
        let value = self.value(condition)?;
        require!(condition.place, value.ty == Type::BOOL, "a condition must be a 'bool', not a '{}'", value.ty);
        Ok(value)
    }

    fn returned(&mut self, value: Option<Child<'a>>, place: Place) -> Result<Option<Expression<'a>>> {
        let Signature { name, result, .. } = self.body().signature;
        self.body().has_return = true;
        let value = value.map(|value| self.value(value)).transpose()?;
        require!(place, value.is_none() == (result == Type::Void), "'{name}' returns '{result}'");
        let Some(value) = value else { return Ok(None) };
        require!(
            place,
            value.ty == result || self.language.has(Feature::ReturnConversions),
            "'{name}' returns a '{result}', not a '{}'",
            value.ty
        );
        self.convert(value, result, place).map(Some)
    }

    fn for_loop(
        &mut self,
        start: &tree::Statement<'a>,
        condition: Option<Condition<'a>>,
        step: Option<Child<'a>>,
        body: &tree::Statement<'a>,
        code: &mut Vec<Statement<'a>>,
    ) -> Result {
        self.controlled(
            |within, _| within.a_loop = true,
            |checker| {
                let before = code.len();
                checker.statement(start, code)?;
                let mut condition = condition.map(|condition| checker.loop_condition(condition)).transpose()?;
                if let ([.., last], Some(test)) = (&code[before..], &mut condition)
                    && fails_at_once(last, test)
                {
                    test.kind = Kind::Constant(&[Value::Bool(false)]);
                }
                let step = step.map(|step| checker.expression(step)).transpose()?;
                // The body's braces open no scope of their own, but desktop drivers let it hide the loop's variables.
                let body = match body {
                    tree::Statement::Compound(inner) if checker.language.version.at_least(130, 100) => {
                        checker.statements(inner)?
                    }
                    _ => checker.statements(std::slice::from_ref(body))?,
                };
                code.push(Statement::Loop(checker.keep(Loop { condition, tests_first: true, body, step })));
                Ok(())
            },
        )
    }

    fn loop_condition(&mut self, condition: Condition<'a>) -> Result<Expression<'a>> {
        let declaration = match condition {
            Condition::Expression(expression) => return self.condition(expression),
            Condition::Declaration(declaration) => declaration,
        };
        let mut code = Vec::new();
        self.variables(declaration, &mut code)?;
        let [Statement::Declare(id, Some(value @ Expression { ty: Type::Numeric(crate::Numeric::BOOL), .. }))] =
            code[..]
        else {
            fail!(declaration.ty.place, "a condition must declare a 'bool' variable");
        };
        self.module.variables[id].written = true;
        Ok(Expression {
            kind: Kind::Assign(self.keep(Expression { kind: Kind::Variable(id), ..value }), self.keep(value)),
            ..value
        })
    }

    fn switch(&mut self, selector: Child<'a>, body: &[tree::Statement<'a>]) -> Result<Statement<'a>> {
        let (value, place) = (self.value(selector)?, selector.place);
        require!(place, [Type::INT, Type::UINT].contains(&value.ty), "a switch needs an integer, not a '{}'", value.ty);
        let is_label = |statement: &tree::Statement| matches!(statement, tree::Statement::Label(..));
        require!(place, body.first().is_none_or(is_label), "a switch must start with a label");
        require!(place, !body.last().is_some_and(is_label), "a switch cannot end with a label");
        let sections = self.controlled(
            |within, depth| within.switch = Some(depth),
            |checker| {
                let (mut sections, mut seen) = (Vec::new(), HashSet::default());
                for section in body.chunk_by(|first, next| is_label(first) || !is_label(next)) {
                    let mut labels = Vec::new();
                    while let Some(&tree::Statement::Label(place, label)) = section.get(labels.len()) {
                        let label = label.map(|label| checker.label(label, value.ty)).transpose()?;
                        require!(place, seen.insert(label), "the label is repeated");
                        labels.push(label);
                    }
                    sections.push(Section {
                        labels: checker.keep_all(&labels),
                        body: checker.statements(&section[labels.len()..])?,
                    });
                }
                Ok(sections)
            },
        )?;
        Ok(Statement::Switch(self.keep(value), self.keep_all(&sections)))
    }

    fn label(&mut self, label: Child<'a>, selector: Type<'a>) -> Result<u32> {
        let value = self.value(label)?;
        let fits = value.ty == selector
            || (self.language.has(Feature::SignConversions) && [Type::INT, Type::UINT].contains(&value.ty));
        match value.constant() {
            Some([number]) if fits => Ok(number.bits()),
            _ => fail!(label.place, "a label must be a constant '{selector}'"),
        }
    }
}

/// Whether a loop's test is false for the constant that its variable starts with, as in `for (int i = 0; i < 0; i++)`.
fn fails_at_once(start: &Statement, test: &Expression) -> bool {
    let (Statement::Declare(declared, Some(first)), Kind::Binary(operator, left, right)) = (start, test.kind) else {
        return false;
    };
    match (left.kind, first.constant(), right.constant()) {
        (Kind::Variable(tested), Some(&[first]), Some(&[bound]))
            if tested == *declared && left.ty.numeric().is_some() =>
        {
            !fold::scalar(operator, first, bound).is_true()
        }
        _ => false,
    }
}
