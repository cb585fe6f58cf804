//! Decides what transform feedback captures, and where.

use serde::{Deserialize, Serialize};

use super::names::{Resource, resources};
use super::{FeedbackMode, LinkOptions};
use crate::front::declaration::{Element, Storage};
use crate::lower::Lowered;
use crate::{Feedback, FeedbackVarying, Numeric, Options, Result, ensure};

/// A run of one leaf's elements that goes to a buffer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub leaf: String,
    pub numeric: Numeric,
    pub elements: std::ops::Range<u32>,
    pub stream: u32,
    pub buffer: u32,
    pub offset: u32,
}

impl Capture {
    pub fn end(&self) -> u32 {
        self.offset + self.elements.len() as u32 * self.numeric.words() * 4
    }
}

#[derive(Default)]
pub struct Plan {
    pub feedback: Feedback,
    pub captures: Vec<Capture>,
}

impl Plan {
    fn extend_buffer(&mut self, buffer: u32, end: u32) {
        let strides = &mut self.feedback.strides;
        strides.resize(strides.len().max(buffer as usize + 1), 0);
        strides[buffer as usize] = strides[buffer as usize].max(end);
    }

    /// Captures `elements` of the resource, and gives the offset of its end.
    fn add(
        &mut self,
        name: &str,
        resource: &Resource,
        elements: std::ops::Range<u32>,
        buffer: u32,
        offset: u32,
    ) -> Result<u32> {
        let numeric = resource.basic.numeric().ok_or("an output is never opaque")?;
        let size = elements.len() as u32;
        let elements = resource.first + elements.start..resource.first + elements.end;
        let stream = resource.qualifiers.stream.unwrap_or(0);
        let capture = Capture { leaf: resource.leaf.clone(), numeric, elements, stream, buffer, offset };
        for other in &self.captures {
            let overlaps = other.elements.start < capture.elements.end && capture.elements.start < other.elements.end;
            ensure!(other.leaf != capture.leaf || !overlaps, "'{name}' is captured more than once");
            ensure!(other.buffer != buffer || other.stream == stream, "'{name}' shares a buffer with another stream");
        }
        let end = capture.end();
        self.extend_buffer(buffer, end);
        self.captures.push(capture);
        self.feedback.varyings.push(FeedbackVarying { name: name.to_owned(), ty: Some(numeric), size, buffer, offset });
        Ok(end)
    }
}

/// `stage` is the last one before rasterisation, if there is one.
pub fn plan(stage: Option<&Lowered>, link: &LinkOptions, options: &Options) -> Result<Plan> {
    let limits = &options.limits;
    let plan = match stage {
        Some(stage) if stage.interface.has_feedback_layout => from_layout(stage)?,
        _ if link.feedback_varyings.is_empty() => return Ok(Plan::default()),
        Some(stage) => from_names(stage, link, options)?,
        None => return Err("there is no stage to capture feedback from".into()),
    };
    let separate =
        link.feedback_mode == FeedbackMode::Separate && stage.is_some_and(|stage| !stage.interface.has_feedback_layout);
    let limit = if separate { limits.feedback_separate_components } else { limits.feedback_interleaved_components };
    let strides = &plan.feedback.strides;
    ensure!(
        strides.len() <= limits.feedback_buffers as usize,
        "feedback needs more than {} buffers",
        limits.feedback_buffers
    );
    ensure!(
        strides.iter().all(|&stride| stride / 4 <= limit),
        "feedback needs more than {limit} components in a buffer"
    );
    Ok(plan)
}

fn from_names(stage: &Lowered, link: &LinkOptions, options: &Options) -> Result<Plan> {
    let mut outputs = Vec::new();
    for variable in stage.variables(Storage::Output) {
        let mut one_vertex = variable.clone();
        one_vertex.field.dimensions.drain(..usize::from(stage.is_per_vertex(variable)));
        outputs.extend(resources(&one_vertex)?);
    }
    let separate = link.feedback_mode == FeedbackMode::Separate;
    let has_markers = !separate && (options.desktop_version >= 400 || options.has("GL_ARB_transform_feedback3"));
    let (mut plan, mut buffer, mut offset) = (Plan::default(), 0, 0);
    for name in &link.feedback_varyings {
        let skipped = name
            .strip_prefix("gl_SkipComponents")
            .and_then(|count| count.parse().ok())
            .filter(|count| (1..=4).contains(count));
        if has_markers && (skipped.is_some() || name == "gl_NextBuffer") {
            let size = skipped.unwrap_or(0);
            plan.feedback.varyings.push(FeedbackVarying { name: name.clone(), ty: None, size, buffer, offset });
            offset += 4 * size;
            plan.extend_buffer(buffer, offset);
        } else {
            let (resource, elements) =
                find(&outputs, name).ok_or_else(|| format!("feedback varying '{name}' is not an output"))?;
            offset = plan.add(name, resource, elements, buffer, offset)?;
        }
        if separate || name == "gl_NextBuffer" {
            (buffer, offset) = (buffer + 1, 0);
        }
    }
    Ok(plan)
}

/// The output that `name` names, whole or by one element.
fn find<'a>(outputs: &'a [Resource], name: &str) -> Option<(&'a Resource, std::ops::Range<u32>)> {
    if let Some(whole) = outputs.iter().find(|output| output.name == name) {
        return Some((whole, 0..whole.elements()));
    }
    let (array, subscript) = name.strip_suffix(']')?.rsplit_once('[')?;
    let element: u32 = subscript.parse().ok()?;
    let array = outputs.iter().find(|output| output.name == array && output.size.is_some_and(|size| element < size))?;
    Some((array, element..element + 1))
}

fn from_layout(stage: &Lowered) -> Result<Plan> {
    let mut plan = Plan::default();
    for variable in stage.variables(Storage::Output) {
        let field = &variable.field;
        let is_block = matches!(field.element, Element::Block(_));
        // Each element of an array of blocks goes to a buffer of its own.
        let resources = resources(variable)?;
        let blocks = if is_block { crate::front::declaration::element_count(&field.dimensions) } else { 1 };
        for (element, resources) in (0..).zip(resources.chunks(resources.len().div_ceil(blocks as usize).max(1))) {
            let (mut next, mut member) = (None, "");
            for resource in resources {
                let top_level = if is_block { resource.leaf.split('.').nth(1).unwrap_or(&resource.leaf) } else { "" };
                next = resource.qualifiers.feedback_offset.or(next.filter(|_| top_level == member));
                member = top_level;
                let Some(offset) = next else { continue };
                let alignment = resource.basic.numeric().map_or(4, |numeric| numeric.scalar.size());
                let buffer = resource.qualifiers.feedback_buffer.unwrap_or(0) + element;
                next = Some(plan.add(
                    &resource.name,
                    resource,
                    0..resource.elements(),
                    buffer,
                    offset.next_multiple_of(alignment),
                )?);
            }
        }
    }
    for (stride, &declared) in plan.feedback.strides.iter_mut().zip(&stage.interface.feedback_strides) {
        *stride = if *stride == 0 { 0 } else { declared.max(*stride) };
    }
    plan.feedback.varyings.sort_by_key(|varying| (varying.buffer, varying.offset));
    Ok(plan)
}
