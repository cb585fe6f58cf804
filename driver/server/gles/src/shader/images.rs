//! Images as ESSL wants them: each with a format, and either loaded from or stored to unless that is one 32-bit number.

use super::module::{Module, Variable};
use foldhash::HashMap;
use mgpipe_core::{Format, format::Numeric, limits::IMAGES};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, ImageFormat, Op, Word},
};

/// By slot, the formats that such images are bound with.
pub type Formats = [Option<Format>; IMAGES];

fn qualifier(format: Format) -> String {
    let info = format.info();
    let suffix = match info.numeric {
        Numeric::Unorm | Numeric::Srgb => "",
        Numeric::Snorm => "_snorm",
        Numeric::Float => "f",
        Numeric::Uint => "ui",
        Numeric::Sint => "i",
    };
    match info.color_bits {
        [11, ..] => "r11f_g11f_b10f".into(),
        [10, ..] => format!("rgb10_a2{suffix}"),
        [bits, 0, ..] => format!("r{bits}{suffix}"),
        [bits, _, 0, _] => format!("rg{bits}{suffix}"),
        [bits, ..] => format!("rgba{bits}{suffix}"),
    }
}

/// The slot of the image that a line declares with no format, the rest of the line, and a format of its type.
fn unformatted(line: &str) -> Option<(usize, &str, Format)> {
    let (slot, rest) = line.strip_prefix("layout(binding = ")?.split_once(") uniform ")?;
    let kinds = [(" image", Format::Rgba32Float), (" iimage", Format::Rgba32Sint), (" uimage", Format::Rgba32Uint)];
    Some((slot.parse().ok()?, rest, kinds.iter().find(|(name, _)| rest.contains(name))?.1))
}

/// Gives each such image its slot's format, or any that compiles. Says whether there was one.
pub fn declare_formats(source: &mut String, formats: &Formats) -> bool {
    let has_any = source.lines().any(|line| unformatted(line).is_some());
    let declare = |line: &str| match unformatted(line) {
        Some((slot, rest, any)) => {
            let format = formats.get(slot).copied().flatten().unwrap_or(any);
            format!("layout(binding = {slot}, {}) uniform {rest}\n", qualifier(format))
        }
        None => format!("{line}\n"),
    };
    if has_any {
        *source = source.lines().map(declare).collect();
    }
    has_any
}

/// The variables that hold images, each with the type and the format of one.
fn images(module: &Module) -> Vec<(Variable, Word, ImageFormat)> {
    let describe = |variable: Variable| {
        let ty = module.innermost(variable.ty);
        match module.global(ty)?.operands.get(6)? {
            &Operand::ImageFormat(format) if format != ImageFormat::Unknown => Some((variable, ty, format)),
            _ => None,
        }
    };
    module.variables().into_iter().filter_map(describe).collect()
}

/// Marks each image that needs it `readonly` or `writeonly`. One that is neither is declared twice.
pub fn separate_accesses(module: &mut Module) {
    let is_free = |format| matches!(format, ImageFormat::R32f | ImageFormat::R32i | ImageFormat::R32ui);
    for (variable, ..) in images(module).into_iter().filter(|&(.., format)| !is_free(format)) {
        let marks = [Decoration::NonWritable, Decoration::NonReadable];
        if marks.iter().any(|&mark| module.decoration(variable.id, mark).is_some()) {
            continue;
        }
        let paths = paths_from(module, variable.id);
        let mut does = |op| module.instructions().any(|it| it.class.opcode == op && path_to(&paths, it).is_some());
        let (loads, stores) = (does(Op::ImageRead), does(Op::ImageWrite));
        if loads && stores {
            let twin = declare_twin(module, variable);
            redirect_stores(module, &paths, twin);
        }
        module.mark(variable.id, marks[usize::from(stores && !loads)]);
    }
}

/// For each pointer and handle that comes from a variable, the instructions that lead to it.
type Paths = HashMap<Word, Vec<Instruction>>;

/// The path to an instruction's first operand.
fn path_to<'a>(paths: &'a Paths, instruction: &Instruction) -> Option<&'a Vec<Instruction>> {
    paths.get(&instruction.operands.first()?.id_ref_any()?)
}

fn paths_from(module: &mut Module, variable: Word) -> Paths {
    let mut paths = Paths::from_iter([(variable, Vec::new())]);
    let is_step = |op| matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::CopyObject);
    for step in module.instructions().filter(|it| is_step(it.class.opcode)) {
        let path = path_to(&paths, step).map(|path| [&path[..], std::slice::from_ref(step)].concat());
        paths.extend(step.result_id.zip(path));
    }
    paths
}

/// A second variable for the same slots, which is only stored to. Each must see what is done through the other.
fn declare_twin(module: &mut Module, variable: Variable) -> Word {
    module.undecorate(|target, kind| (target, kind) == (variable.id, Decoration::Restrict));
    [Decoration::Coherent, Decoration::Volatile].into_iter().for_each(|mark| module.mark(variable.id, mark));
    let id = module.fresh_id();
    module.declare(Variable { id, ..variable });
    module.name(id, format!("stored{:?}{}", module.stage, variable.id));
    let own = module.code.annotations.iter().filter(|it| it.operands[0] == Operand::IdRef(variable.id));
    let mut copies: Vec<_> = own.cloned().collect();
    copies.iter_mut().for_each(|copy| copy.operands[0] = Operand::IdRef(id));
    module.code.annotations.extend(copies);
    module.mark(id, Decoration::NonReadable);
    id
}

/// The translator drops `volatile`, without which a host may move the loads of a `readonly` image past its twin's stores.
pub fn restore_volatile(source: &mut String) {
    *source = source.replace(" uniform coherent readonly ", " uniform coherent volatile readonly ");
}

fn redirect_stores(module: &mut Module, paths: &Paths, twin: Word) {
    let mut functions = std::mem::take(&mut module.code.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            if let Some(path) = path_to(paths, &instruction).filter(|_| instruction.class.opcode == Op::ImageWrite) {
                let mut last = twin;
                for mut step in path.clone() {
                    step.operands[0] = Operand::IdRef(last);
                    last = *step.result_id.insert(module.fresh_id());
                    block.instructions.push(step);
                }
                instruction.operands[0] = Operand::IdRef(last);
            }
            block.instructions.push(instruction);
        }
    }
    module.code.functions = functions;
}

/// ESSL's name for a format.
fn spelled(format: ImageFormat) -> String {
    format!("{format:?}").to_lowercase().replace("snorm", "_snorm").replace("a2", "_a2").replace("fg11fb", "f_g11f_b")
}

/// The translator refuses the formats of `NV_image_formats`, so others stand in. Gives the text that it will write for
/// each, and what that must become.
pub fn hide_formats(module: &mut Module) -> Vec<[String; 2]> {
    use ImageFormat::*;
    let mut replacements = Vec::new();
    for (variable, ty, format) in images(module) {
        let stand_in = match format {
            Rg32f | Rg16f | R11fG11fB10f | R16f | Rgba16 | Rgb10A2 | Rg16 | Rg8 | R16 | R8 => Rgba32f,
            Rgba16Snorm | Rg16Snorm | Rg8Snorm | R16Snorm | R8Snorm => Rgba32f,
            Rg32i | Rg16i | Rg8i | R16i | R8i => Rgba32i,
            Rgb10a2ui | Rg32ui | Rg16ui | Rg8ui | R16ui | R8ui => Rgba32ui,
            _ => continue,
        };
        let slot = module.decoration(variable.id, Decoration::Binding).unwrap_or(0);
        replacements.push([stand_in, format].map(|it| format!("layout(binding = {slot}, {})", spelled(it))));
        let types = module.code.types_global_values.iter_mut().filter(|global| global.result_id == Some(ty));
        types.for_each(|image| image.operands[6] = Operand::ImageFormat(stand_in));
    }
    replacements
}

/// Starts the name of each result that [`hide_float_exchanges`] has made an integer.
const EXCHANGED: &str = "exchangedBits";

/// The translator also refuses the atomic exchange of a float, which ESSL has. So each is said to give that float's bits.
pub fn hide_float_exchanges(module: &mut Module) {
    let mut functions = std::mem::take(&mut module.code.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            let (ty, result) = (instruction.result_type, instruction.result_id);
            let is_float = |ty| module.global(ty).is_some_and(|ty| ty.class.opcode == Op::TypeFloat);
            if instruction.class.opcode != Op::AtomicExchange || !ty.is_some_and(is_float) {
                block.instructions.push(instruction);
                continue;
            }
            let unsigned = module.add_type(Op::TypeInt, vec![Operand::LiteralBit32(32), Operand::LiteralBit32(0)]);
            let bits = module.fresh_id();
            module.name(bits, format!("{EXCHANGED}{bits}"));
            (instruction.result_type, instruction.result_id) = (Some(unsigned), Some(bits));
            block
                .instructions
                .extend([instruction, Instruction::new(Op::Bitcast, ty, result, vec![Operand::IdRef(bits)])]);
        }
    }
    module.code.functions = functions;
}

/// Makes that true.
pub fn restore_float_exchanges(source: &mut String) {
    let restore = |line: &str| match line.split_once(" = imageAtomicExchange(") {
        Some((name, rest)) if name.contains(EXCHANGED) => {
            format!("{name} = floatBitsToUint(imageAtomicExchange({});\n", rest.trim_end_matches(';'))
        }
        _ => format!("{line}\n"),
    };
    if source.contains(EXCHANGED) {
        *source = source.lines().map(restore).collect();
    }
}
