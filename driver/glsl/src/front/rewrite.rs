//! Rewrites the built-ins that glslang parses but cannot translate.

use super::preprocess::Unit;
use super::token::{self, Kind, Token};
use super::version::Profile;
use crate::Stage;

/// Whether the shader declares its own function of this name, which hides the built-in one.
fn declares(tokens: &[Token], name: &str) -> bool {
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

pub fn rewrite(unit: &mut Unit, stage: Stage) {
    let tokens = &mut unit.tokens;
    if unit.version.is_es() {
        return;
    }
    if stage == Stage::Vertex && unit.version.profile == Profile::Compatibility && !declares(tokens, "ftransform") {
        replace(tokens, &["ftransform", "(", ")"], "(gl_ModelViewProjectionMatrix * gl_Vertex)");
    }
    // GLSL 4.40 defines noise as zero, which is what drivers have long given.
    for (name, result) in [("noise1", "float"), ("noise2", "vec2"), ("noise3", "vec3"), ("noise4", "vec4")] {
        wrap_calls(tokens, name, "(length", &format!(", {result}(0.0))"));
    }
}
