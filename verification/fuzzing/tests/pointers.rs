//! A client may reach a variable in ways that our front end never does. Each seed of `essl` is rewritten in those ways.

use mgpipe_fuzzing::{server::files::accept, targets};
use mgpipe_spirv::Program;
use rspirv::{
    binary::Assemble,
    dr::{self, Instruction, Operand},
    spirv::{Op, StorageClass},
};

/// The programs that have an array for each vertex of a patch, with their ESSL.
fn programs() -> Vec<(Program, Vec<String>)> {
    let accepted = targets::essl.seeds().into_iter().filter_map(|seed| accept(&seed));
    let mut programs: Vec<_> = accepted.filter_map(|program| essl(&program).ok().map(|it| (program, it))).collect();
    programs.retain(|(_, sources)| sources.iter().any(|source| source.contains(" Controlled")));
    assert!(!programs.is_empty());
    programs
}

fn essl(program: &Program) -> Result<Vec<String>, String> {
    let sources = mgpipe_gles::to_essl(program).map_err(|failure| failure.to_string())?;
    Ok(sources.into_iter().map(|(_, source)| source).collect())
}

fn rewritten(mut program: Program, change: fn(&mut dr::Module)) -> Program {
    for module in &mut program.modules {
        let mut code = dr::load_words(&module.words).unwrap();
        change(&mut code);
        module.words = code.assemble();
    }
    program
}

#[test]
fn a_chain_that_is_said_to_be_in_bounds_reaches_the_same_part() {
    for (program, wanted) in programs() {
        let program = rewritten(program, |code| {
            for chain in code.all_inst_iter_mut().filter(|it| it.class.opcode == Op::AccessChain) {
                chain.class = Instruction::new(Op::InBoundsAccessChain, None, None, Vec::new()).class;
            }
        });
        assert_eq!(essl(&program), Ok(wanted));
    }
}

#[test]
fn a_copy_of_the_pointer_to_every_vertex_is_declined() {
    for (program, _) in programs() {
        let program = rewritten(program, |code| {
            let is_output = |global: &&Instruction| {
                global.class.opcode == Op::Variable && global.operands[0] == StorageClass::Output.into()
            };
            let bound = &mut code.header.as_mut().unwrap().bound;
            let body = &mut code.functions[0].blocks.last_mut().unwrap().instructions;
            for output in code.types_global_values.iter().filter(is_output) {
                let operands = vec![Operand::IdRef(output.result_id.unwrap())];
                body.insert(
                    body.len() - 1,
                    Instruction::new(Op::CopyObject, output.result_type, Some(*bound), operands),
                );
                *bound += 1;
            }
        });
        assert!(essl(&program).is_err_and(|why| why.contains("no vertex chosen")));
    }
}
