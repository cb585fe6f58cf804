//! The wire format against `wire.txt`, a committed list of facts that may only grow.

use mgpipe_core::{
    calls,
    capabilities::{Features, FormatSupport, Limits, VertexFormats},
    catalogue::CallInfo,
    events,
    field::{Field, Shape},
    record::{Staged, TailShape},
    resource::ImageLayout,
    sharing::Modifier,
};
use std::{collections::BTreeSet, env, fs};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/wire.txt");

/// One line for each opcode, field, variant and flag. Appending to a type adds lines and changes none.
#[derive(Default)]
struct Facts(BTreeSet<String>);

impl Facts {
    /// Records what `shape` is made of, and gives its name.
    fn shape(&mut self, shape: Shape) -> String {
        match shape {
            Shape::Unsigned(size) => format!("u{}", 8 * size),
            Shape::Signed(size) => format!("i{}", 8 * size),
            Shape::Float => "f32".into(),
            Shape::Double => "f64".into(),
            Shape::Bool => "bool".into(),
            Shape::Reserved(size) => format!("reserved[{size}]"),
            Shape::Handle(kind) => format!("handle<{kind}>"),
            Shape::Array(element, count) => format!("{}[{count}]", self.shape(*element)),
            Shape::Choice { name, variants } => {
                self.0
                    .extend((0..).zip(variants).map(|(value, variant)| format!("choice {name} {value:03} {variant}")));
                name.into()
            }
            Shape::Flags { name, size, bits } => {
                let digits = 2 * size;
                self.0.extend(bits.iter().map(|(flag, mask)| format!("flags {name} 0x{mask:0digits$x} {flag}")));
                name.into()
            }
            Shape::Record { name, fields } => {
                let mut offset = 0;
                for &(field, shape) in fields {
                    // Reserved bytes may become fields later.
                    if !matches!(shape, Shape::Reserved(_)) {
                        let fact = format!("field {name} {offset:03} {field} {}", self.shape(shape));
                        self.0.insert(fact);
                    }
                    offset += shape.size();
                }
                name.into()
            }
        }
    }

    fn sized(&mut self, shape: Shape) -> String {
        format!("{} of {} bytes", self.shape(shape), shape.size())
    }

    fn catalogue(&mut self, direction: &str, calls: &[CallInfo]) {
        for call in calls {
            let tail = match call.tail {
                TailShape::None => String::new(),
                TailShape::List(element) => format!(", then a list of {}", self.sized(element)),
                TailShape::Bytes => ", then bytes".into(),
            };
            let fact = format!("{direction} {:03} {}: {}{tail}", call.opcode, call.name, self.sized(call.payload));
            self.0.insert(fact);
        }
    }
}

#[test]
fn the_wire_format_only_grows() {
    let mut facts = Facts::default();
    facts.catalogue("call", calls::CALLS);
    facts.catalogue("event", events::CALLS);
    let answers = [ImageLayout::SHAPE, Modifier::SHAPE];
    let capabilities = [Features::SHAPE, Limits::SHAPE, FormatSupport::SHAPE, VertexFormats::SHAPE];
    for shape in [&[Staged::SHAPE][..], &answers, &capabilities].concat() {
        facts.shape(shape);
    }

    let listed: BTreeSet<_> = fs::read_to_string(LIST).unwrap().lines().map(String::from).collect();
    let broken: Vec<_> = listed.difference(&facts.0).collect();
    assert!(broken.is_empty(), "released peers and captures rely on these, which no longer hold: {broken:#?}");
    if env::var_os("MGPIPE_EXTEND_WIRE_LIST").is_some() {
        fs::write(LIST, facts.0.iter().flat_map(|fact| [fact, "\n"]).collect::<String>()).unwrap();
        return;
    }
    let new: Vec<_> = facts.0.difference(&listed).collect();
    assert!(new.is_empty(), "run this test with MGPIPE_EXTEND_WIRE_LIST=1 to list {new:#?}");
}
