//! Whatever can be advertised has all of its commands.

use mgpipe_gl::extensions::EXTENSIONS;
use mgpipe_gl::features::Features;
use mgpipe_gl::{Api, proc_address, versions};
use mgpipe_registry::COMMANDS;

/// Commands that an extension has only together with another, or in another API, where it is never advertised.
const CONDITIONAL: &[&str] = &[
    "glActiveProgramEXT",
    "glCreateShaderProgramEXT",
    "glGetnColorTable",
    "glGetnColorTableARB",
    "glGetnConvolutionFilter",
    "glGetnConvolutionFilterARB",
    "glGetnHistogram",
    "glGetnHistogramARB",
    "glGetnMinmax",
    "glGetnMinmaxARB",
    "glGetnSeparableFilter",
    "glGetnSeparableFilterARB",
    "glGetNamedProgramLocalParameterIivEXT",
    "glGetNamedProgramLocalParameterIuivEXT",
    "glMultiTexRenderbufferEXT",
    "glNamedFramebufferTextureFaceEXT",
    "glNamedProgramLocalParameterI4iEXT",
    "glNamedProgramLocalParameterI4ivEXT",
    "glNamedProgramLocalParameterI4uiEXT",
    "glNamedProgramLocalParameterI4uivEXT",
    "glNamedProgramLocalParametersI4ivEXT",
    "glNamedProgramLocalParametersI4uivEXT",
    "glNamedRenderbufferStorageMultisampleCoverageEXT",
    "glTexturePageCommitmentEXT",
    "glTextureRenderbufferEXT",
    "glUseShaderProgramEXT",
];

/// The registry has these with their commands for desktop GL, where they are not offered.
const ONLY_IN_ES_1: [&str; 2] = ["GL_OES_byte_coordinates", "GL_OES_fixed_point"];

#[test]
fn every_command_of_every_version_and_extension_is_implemented() {
    let versions =
        [Api::Es, Api::Core, Api::Compatibility].map(|api| Features::of_version(api, versions::highest(api)));
    let advertised: Vec<_> =
        versions.into_iter().flat_map(Features::names).chain(EXTENSIONS.iter().map(|it| it.name)).collect();
    let mut missing = Vec::new();
    for command in COMMANDS.iter().filter(|command| proc_address(command.name).is_none()) {
        let provider =
            command.providers.iter().find(|provider| advertised.contains(provider) && !ONLY_IN_ES_1.contains(provider));
        missing.extend(
            provider.filter(|_| !CONDITIONAL.contains(&command.name)).map(|it| format!("{} of {it}", command.name)),
        );
    }
    assert!(missing.is_empty(), "these are missing: {missing:#?}");
}

#[test]
fn aliases_share_a_function_and_unknown_names_have_none() {
    assert!(proc_address("glBindVertexArray").is_some());
    assert_eq!(proc_address("glBindVertexArrayOES"), proc_address("glBindVertexArray"));
    assert_eq!(proc_address("glBindVertexArrays"), None);
}
