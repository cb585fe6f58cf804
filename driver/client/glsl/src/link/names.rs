//! Lists the resources within a variable as GL names them: `s[1].a[0]`, with only the innermost array kept whole.

use crate::front::declaration::{Element, Field, Qualifiers, Variable};
use crate::lower::leaf::member_path;
use crate::{Basic, Result, ensure};

/// Values that one variable may hold, which bounds the length of the lists.
const MAX_VALUES: u32 = 1 << 18;

pub struct Resource {
    /// Without the `[0]` of its own array.
    pub name: String,
    /// Its leaf, and its first element there.
    pub leaf: String,
    pub first: u32,
    pub basic: Basic,
    pub size: Option<u32>,
    pub qualifiers: Qualifiers,
}

impl Resource {
    pub fn elements(&self) -> u32 {
        self.size.unwrap_or(1)
    }

    pub fn listed_name(&self) -> String {
        listed_name(&self.name, self.size)
    }
}

pub fn listed_name(name: &str, array_size: Option<u32>) -> String {
    if array_size.is_some() { format!("{name}[0]") } else { name.to_owned() }
}

/// The name of a member of something that is named `outer`; a block without an instance name has none.
pub fn member_name(outer: &str, member: &str) -> String {
    if outer.is_empty() { member.to_owned() } else { member_path(outer, member) }
}

pub fn resources(variable: &Variable) -> Result<Vec<Resource>> {
    let field = &variable.field;
    ensure!(field.total(&|_| 1) <= MAX_VALUES, "'{}' is too large", variable.name());
    let name = if field.name.is_empty() { "" } else { variable.name() };
    let at = Cursor { name: name.to_owned(), leaf: variable.name().to_owned(), index: 0, qualifiers: field.qualifiers };
    let mut resources = Vec::new();
    walk(field, &field.dimensions, at, &mut resources);
    Ok(resources)
}

struct Cursor {
    name: String,
    leaf: String,
    index: u32,
    qualifiers: Qualifiers,
}

fn walk(field: &Field, dimensions: &[u32], at: Cursor, resources: &mut Vec<Resource>) {
    match (&field.element, dimensions) {
        (&Element::Basic(basic), [] | [_]) => {
            let size = dimensions.first().map(|&size| size.max(1));
            let first = at.index * size.unwrap_or(1);
            resources.push(Resource { name: at.name, leaf: at.leaf, first, basic, size, qualifiers: at.qualifiers });
        }
        (_, &[length, ref inner @ ..]) => {
            let mut qualifiers = at.qualifiers;
            for element in 0..length {
                let (name, index) = (format!("{}[{element}]", at.name), at.index * length + element);
                walk(field, inner, Cursor { name, leaf: at.leaf.clone(), index, qualifiers }, resources);
                forget_position(&mut qualifiers);
            }
        }
        _ => {
            let mut outer = at.qualifiers;
            for member in field.members() {
                let own = member.qualifiers;
                let qualifiers = Qualifiers {
                    location: own.location.or(outer.location),
                    feedback_offset: own.feedback_offset.or(outer.feedback_offset),
                    ..own.within(outer)
                };
                let (name, leaf) = (member_name(&at.name, &member.name), member_path(&at.leaf, &member.name));
                walk(member, &member.dimensions, Cursor { name, leaf, index: at.index, qualifiers }, resources);
                forget_position(&mut outer);
            }
        }
    }
}

/// An aggregate's position is that of its first resource alone; the others follow on from it.
fn forget_position(qualifiers: &mut Qualifiers) {
    (qualifiers.location, qualifiers.feedback_offset) = (None, None);
}
