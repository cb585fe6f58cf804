//! The program's two ends: locations for vertex attributes and fragment outputs, and the lists of inputs and outputs.

use std::cmp::Reverse;

use super::LinkOptions;
use super::names::resources;
use crate::front::declaration::{Storage, Variable as Declaration};
use crate::lower::leaf::Leaf;
use crate::lower::{Lowered, varying_locations};
use crate::{Attribute, Conventional, Limits, Options, Place, Result, Stage, Variable, ensure};

fn conventional(name: &str) -> Option<Conventional> {
    Some(match name {
        "gl_Vertex" => Conventional::Position,
        "gl_Normal" => Conventional::Normal,
        "gl_Color" => Conventional::Color,
        "gl_SecondaryColor" => Conventional::SecondaryColor,
        "gl_FogCoord" => Conventional::FogCoordinate,
        _ => Conventional::TextureCoordinate(name.strip_prefix("gl_MultiTexCoord")?.parse().ok()?),
    })
}

/// The components in use at each location.
struct Occupancy(Vec<u8>);

impl Occupancy {
    fn new(locations: u32) -> Self {
        Self(vec![0; locations as usize])
    }

    /// Marks the leaf's place. Gives whether it was free, or nothing if it is out of range.
    fn take(&mut self, leaf: &Leaf, first: u32) -> Option<bool> {
        let words = leaf.numeric().column_size() / 4;
        let components = (((1u32 << words.min(4)) - 1) << leaf.qualifiers.component.unwrap_or(0)) as u8;
        let locations = self.0.get_mut(first as usize..first.checked_add(slots(leaf))? as usize)?;
        let free = locations.iter().all(|taken| taken & components == 0);
        locations.iter_mut().for_each(|taken| *taken |= components);
        Some(free)
    }

    /// Puts the leaves that have no location in the lowest free ones, largest first, so that they fit if they can.
    fn place<'a>(&mut self, leaves: impl Iterator<Item = &'a mut Leaf>, what: &str) -> Result {
        let mut leaves: Vec<_> = leaves.filter(|leaf| leaf.qualifiers.location.is_none()).collect();
        leaves.sort_by_key(|leaf| Reverse(slots(leaf)));
        for leaf in leaves {
            let first = self.0.windows(slots(leaf) as usize).position(|window| window.iter().all(|&taken| taken == 0));
            let first = first.ok_or_else(|| format!("there is no room for {what} '{}'", leaf.name))? as u32;
            self.take(leaf, first);
            leaf.qualifiers.location = Some(first);
        }
        Ok(())
    }
}

/// Attribute locations or draw buffers that a leaf takes: one for each column, even of doubles.
fn slots(leaf: &Leaf) -> u32 {
    leaf.elements().saturating_mul(leaf.numeric().columns.into())
}

fn active(stage: &mut Lowered, storage: Storage) -> impl Iterator<Item = &mut Leaf> {
    stage.leaves.iter_mut().filter(move |leaf| leaf.is_generic(storage) && leaf.is_used())
}

/// What the application bound to a variable's name, or to its first element.
fn binding<T: Copy>(bindings: &[(String, T)], leaf: &Leaf) -> Option<T> {
    let names =
        |name: &str| name == leaf.name || (leaf.count.is_some() && name.strip_suffix("[0]") == Some(&leaf.name));
    bindings.iter().rev().find(|(name, _)| names(name)).map(|&(_, value)| value)
}

pub fn assign_attributes(vertex: &mut Lowered, options: &LinkOptions, limits: &Limits) -> Result<Vec<Attribute>> {
    let may_alias = !vertex.version.at_least(0, 300);
    let mut occupancy = Occupancy::new(limits.vertex_attributes);
    // Where aliasing is an error, it is one for attributes that are only declared too.
    for leaf in
        vertex.leaves.iter_mut().filter(|leaf| leaf.is_generic(Storage::Input) && (leaf.is_used() || !may_alias))
    {
        let position = (leaf.name == "gl_Vertex").then_some(0);
        leaf.qualifiers.location = leaf.qualifiers.location.or(binding(&options.attributes, leaf)).or(position);
        let Some(first) = leaf.qualifiers.location else { continue };
        let free = occupancy
            .take(leaf, first)
            .ok_or_else(|| format!("the location of attribute '{}' is too large", leaf.name))?;
        ensure!(free || may_alias, "attribute '{}' shares its location with another", leaf.name);
    }
    // Generic attributes get the low locations, which applications that never ask tend to assume.
    occupancy.place(active(vertex, Storage::Input).filter(|leaf| !leaf.is_reserved()), "attribute")?;
    occupancy.place(active(vertex, Storage::Input), "attribute")?;

    let mut attributes = Vec::new();
    for leaf in active(vertex, Storage::Input) {
        let (first, scalar, conventional) =
            (leaf.qualifiers.location.unwrap_or(0), leaf.numeric().scalar, conventional(&leaf.name));
        attributes.extend((first..first + slots(leaf)).map(|location| Attribute {
            location,
            scalar,
            conventional,
            upper_half_of: None,
        }));
        for lower in (first..first + slots(leaf)).filter(|_| leaf.numeric().column_size() > 16) {
            let free = occupancy.0.iter().rposition(|&taken| taken == 0);
            let location = free.ok_or_else(|| format!("there is no room for attribute '{}'", leaf.name))?;
            occupancy.0[location] = 0xf;
            attributes.push(Attribute { location: location as u32, scalar, conventional, upper_half_of: Some(lower) });
        }
    }
    attributes.sort_by_key(|attribute| attribute.location);
    attributes.dedup_by_key(|attribute| attribute.location);
    Ok(attributes)
}

/// Gives a bit for each location that is written.
pub fn assign_colors(fragment: &mut Lowered, options: &LinkOptions, context: &Options) -> Result<u32> {
    let limits = &context.limits;
    if fragment.version.is_es() && !context.has("GL_EXT_blend_func_extended") {
        let outputs: Vec<_> =
            fragment.variables(Storage::Output).filter(|output| !output.name().starts_with("gl_")).collect();
        let located = outputs.iter().all(|output| output.field.qualifiers.location.is_some());
        ensure!(outputs.len() < 2 || located, "each of several fragment outputs needs a location");
    }
    let mut occupancy = [limits.draw_buffers, limits.dual_source_draw_buffers].map(Occupancy::new);
    for leaf in active(fragment, Storage::Output) {
        let declared = leaf.qualifiers.location.map(|location| (location, leaf.qualifiers.index.unwrap_or(0)));
        let built_in = leaf.is_reserved().then(|| (0, u32::from(leaf.name.starts_with("gl_Secondary"))));
        let Some((location, index)) = declared.or(built_in).or(binding(&options.colors, leaf)) else { continue };
        (leaf.qualifiers.location, leaf.qualifiers.index) = (Some(location), Some(index));
        let free = occupancy.get_mut(index as usize).and_then(|occupancy| occupancy.take(leaf, location));
        let free = free.ok_or_else(|| format!("the location of output '{}' is too large", leaf.name))?;
        ensure!(free, "output '{}' shares its location with another", leaf.name);
    }
    occupancy[0].place(active(fragment, Storage::Output), "output")?;
    if fragment.uses(Storage::Output, "gl_FragColor") {
        occupancy[0].0.fill(0xf);
    }
    Ok(occupancy[0].0.iter().rev().fold(0, |mask, &taken| mask << 1 | u32::from(taken != 0)))
}

/// Checks the locations that a shader gave its varyings. The front end has checked that none overlap.
pub fn check_varying_locations(stage: &Lowered, limits: &Limits) -> Result {
    let limits = limits.stage(stage.stage);
    for (storage, end, components) in [
        (Storage::Input, Stage::Vertex, limits.input_components),
        (Storage::Output, Stage::Fragment, limits.output_components),
    ] {
        for leaf in stage.leaves.iter().filter(|leaf| stage.stage != end && leaf.is_generic(storage)) {
            let fits =
                leaf.qualifiers.location.is_none_or(|first| first.saturating_add(leaf.locations()) <= components / 4);
            ensure!(fits, "the location of '{}' in the {} shader is too large", leaf.name, stage.stage);
        }
    }
    Ok(())
}

/// An array of blocks is listed as one block. Any other array is listed whole, even if its elements are vertices.
fn as_listed(stage: &Lowered, declaration: &Declaration) -> Declaration {
    let mut listed = declaration.clone();
    if declaration.field.block().is_some() {
        listed.field.dimensions.clear();
    } else if stage.is_per_vertex(declaration) {
        let mut leaves = stage.leaves.iter().filter(|leaf| leaf.storage == declaration.storage);
        listed.field.dimensions[0] = leaves.find_map(|leaf| leaf.vertices).unwrap_or(1);
    }
    listed
}

/// The active inputs or outputs of a stage.
pub fn list(stage: &Lowered, storage: Storage) -> Result<Vec<Variable>> {
    let mut variables: Vec<Variable> = Vec::new();
    for declaration in stage.variables(storage) {
        for resource in resources(&as_listed(stage, declaration))? {
            let Some(leaf) = stage.leaf(storage, &resource.leaf).filter(|leaf| leaf.is_used()) else { continue };
            let is_attribute = (stage.stage, storage) == (Stage::Vertex, Storage::Input);
            let stride = if is_attribute { leaf.numeric().columns.into() } else { varying_locations(resource.basic) };
            let qualifiers = leaf.qualifiers;
            // Each vertex has the same locations.
            let element = resource.first % leaf.elements();
            let location = qualifiers.location.filter(|_| !leaf.is_reserved()).map(|first| first + element * stride);
            let (component, index) = (qualifiers.component.unwrap_or(0), qualifiers.index.unwrap_or(0));
            let place = Place::Interface { stride, component, index, patch: qualifiers.patch };
            let (mut name, ty, array_size) = (resource.listed_name(), resource.basic, resource.size);
            // `gl_in` and `gl_out` are instance names, so their members go by the block's name too.
            if leaf.is_reserved() && declaration.field.block().is_some() && !declaration.field.name.is_empty() {
                name = format!("{}.{name}", declaration.name());
            }
            if !leaf.is_reserved() || variables.iter().all(|variable| variable.name != name) {
                variables.push(Variable { name, ty, array_size, stages: stage.stage.into(), location, place });
            }
        }
    }
    Ok(variables)
}
