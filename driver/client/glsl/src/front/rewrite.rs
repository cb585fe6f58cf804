//! Rewrites what the specifications allow and glslang cannot handle.

use super::built_ins::{ALIAS_SUFFIX, FOLDED};
use super::keywords::is_sized;
use super::preprocess::Unit;
use super::token::{self, Kind, Place, Token};
use super::version::Profile;
use crate::Stage;

/// Whether the shader declares its own function of this name, which hides the built-in one.
pub fn declares(tokens: &[Token], name: &str) -> bool {
    tokens.windows(3).any(|window| {
        window[1].is(name)
            && window[2].is("(")
            && window[0].kind == Kind::Identifier
            && !["return", "else"].contains(&&*window[0].text)
    })
}

/// Writes each call `name(arguments)` as `before (arguments) after`.
fn wrap_calls(tokens: &mut Vec<Token>, name: &str, before: &str, after: &str) {
    if !tokens.iter().any(|token| token.is(name)) || declares(tokens, name) {
        return;
    }
    let mut output = Vec::with_capacity(tokens.len());
    // For each open parenthesis, whether it belongs to such a call.
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match &*token.text {
            "(" => open.push(index > 0 && tokens[index - 1].is(name)),
            ")" if open.pop() == Some(true) => {
                output.push(token.clone());
                output.extend(token::tokens(after, token.place));
                continue;
            }
            text if text == name && tokens.get(index + 1).is_some_and(|next| next.is("(")) => {
                output.extend(token::tokens(before, token.place));
                continue;
            }
            _ => {}
        }
        output.push(token.clone());
    }
    *tokens = output;
}

/// Replaces each run of tokens that spells `pattern`.
fn replace(tokens: &mut Vec<Token>, pattern: &[&str], replacement: &str) {
    if !tokens.iter().any(|token| token.is(pattern[0])) {
        return;
    }
    let mut output = Vec::with_capacity(tokens.len());
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        if rest.iter().map(|token| &*token.text).take(pattern.len()).eq(pattern.iter().copied()) {
            output.extend(token::tokens(replacement, first.place));
            rest = &rest[pattern.len()..];
        } else {
            output.push(first.clone());
            rest = &rest[1..];
        }
    }
    *tokens = output;
}

/// Before GLSL 4.30 and ES 3.00 a sequence of constants is a constant. Drops the operands that are single tokens.
fn fold_sequences(tokens: &mut Vec<Token>) {
    let mut output: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens.drain(..) {
        match &output[..] {
            [.., before, open, operand]
                if token.is(",") && operand.kind != Kind::Punctuator && open.is("(") && opens_group(before) =>
            {
                _ = output.pop()
            }
            _ => output.push(token),
        }
    }
    *tokens = output;
}

/// Whether a parenthesis after this token groups an expression, rather than listing arguments.
fn opens_group(token: &Token) -> bool {
    token.kind == Kind::Punctuator && !token.is("]") && !token.is(")")
}

/// Calls a built-in function by its alias, unless the shader gives the name a meaning of its own.
fn call_alias(tokens: &mut [Token], name: &str) {
    let mut mentions = tokens.windows(2).filter(|pair| pair[0].is(name)).peekable();
    if mentions.peek().is_some() && mentions.all(|pair| pair[1].is("(")) && !declares(tokens, name) {
        for token in tokens.iter_mut().filter(|token| token.is(name)) {
            token.text = format!("{name}{ALIAS_SUFFIX}").into();
        }
    }
}

pub fn rewrite(unit: &mut Unit, stage: Stage) {
    let (version, instanced) = (unit.version, unit.enables("GL_ARB_draw_instanced"));
    let counts = unit.enables("GL_ARB_shader_atomic_counter_ops");
    let votes = unit.enables("GL_ARB_shader_group_vote");
    let tokens = &mut unit.tokens;
    if !version.at_least(430, 300) {
        fold_sequences(tokens);
    }
    for name in FOLDED {
        call_alias(tokens, name);
    }
    if version.is_es() {
        return;
    }
    // Shaders use rectangle textures without asking, since every driver lets them.
    tokens.insert(0, Token::new(Kind::Directive, "#extension GL_ARB_texture_rectangle : enable", Place::default()));
    for token in tokens.iter_mut().filter(|token| counts && token.text.starts_with("atomicCounter")) {
        token.text = token.text.trim_end_matches("ARB").into();
    }
    if instanced {
        replace(tokens, &["gl_InstanceIDARB"], "gl_InstanceID");
    }
    match stage {
        Stage::Vertex if version.profile == Profile::Compatibility && !declares(tokens, "ftransform") => {
            replace(tokens, &["ftransform", "(", ")"], "(gl_ModelViewProjectionMatrix * gl_Vertex)");
            replace(tokens, &["ftransform", "(", "void", ")"], "(gl_ModelViewProjectionMatrix * gl_Vertex)");
        }
        Stage::Geometry if version.profile == Profile::Compatibility => replace(tokens, &["varying"], "out"),
        _ => {}
    }
    // A group that votes may have any size, so each invocation is its own.
    for (suffix, _) in [("ARB", votes), ("", version.number >= 460)].into_iter().filter(|&(_, exists)| exists) {
        wrap_calls(tokens, &format!("anyInvocation{suffix}"), "(true &&", ")");
        wrap_calls(tokens, &format!("allInvocations{suffix}"), "(true &&", ")");
        wrap_calls(tokens, &format!("allInvocationsEqual{suffix}"), "(", "|| true)");
    }
    // GLSL 4.40 defines noise as zero, which is what drivers have long given.
    for (name, result) in [("noise1", "float"), ("noise2", "vec2"), ("noise3", "vec3"), ("noise4", "vec4")] {
        wrap_calls(tokens, name, "(length", &format!(", {result}(0.0))"));
    }
}

/// Respells each double-precision type and number in single precision.
pub fn narrow_doubles(unit: &mut Unit) {
    if !(unit.version.at_least(400, 0)
        || unit.enables("GL_ARB_gpu_shader_fp64")
        || unit.enables("GL_ARB_vertex_attrib_64bit"))
    {
        return;
    }
    for token in &mut unit.tokens {
        let narrowed = match (token.kind, &*token.text) {
            (Kind::Identifier, "double") => Some("float"),
            (Kind::Identifier, word) if is_sized(word, "dvec") || is_sized(word, "dmat") => Some(&word[1..]),
            (Kind::Number, number) => number.strip_suffix("lf").or(number.strip_suffix("LF")),
            _ => None,
        };
        token.text = narrowed.map_or_else(|| token.text.clone(), Into::into);
    }
}
