//! When two declarations count as the same.

use crate::front::declaration::{Element, Field};

/// Whether the fields' elements have the same type, with `alike` holding for each pair of members, at any depth.
pub fn same_element(left: &Field, right: &Field, alike: &impl Fn(&Field, &Field) -> bool) -> bool {
    match (&left.element, &right.element) {
        (Element::Basic(left), Element::Basic(right)) => left == right,
        (Element::Struct(left), Element::Struct(right)) | (Element::Block(left), Element::Block(right)) => {
            let same_member = |(left, right): (&Field, &Field)| {
                left.name == right.name
                    && left.dimensions == right.dimensions
                    && alike(left, right)
                    && same_element(left, right, alike)
            };
            left.members.len() == right.members.len() && left.members.iter().zip(&right.members).all(same_member)
        }
        _ => false,
    }
}

/// Whether they agree, if both say anything.
pub fn agree<T: PartialEq>(left: Option<T>, right: Option<T>) -> bool {
    left.zip(right).is_none_or(|(left, right)| left == right)
}
