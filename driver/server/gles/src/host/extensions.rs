//! The optional parts of OpenGL ES that the back end uses.

use mgpipe_backend::Disabled;

/// The name that hides version 3.2, and with it all that became core there.
const VERSION_3_2: &str = "GL_ES_VERSION_3_2";

macro_rules! extensions {
    ($($flag:ident: $($provider:ident)+;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "it only numbers the flags")]
        enum Bit { $($flag),* }

        bitflags::bitflags! {
            /// Abilities that any of several extensions may bring.
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct Extensions: u64 { $(const $flag = 1 << Bit::$flag as u32;)* }
        }

        const PROVIDERS: &[(Extensions, &[&str])] = &[$((Extensions::$flag, &[$(concat!("GL_", stringify!($provider))),+])),*];
    };
}

extensions! {
    ANISOTROPY: EXT_texture_filter_anisotropic;
    ASTC: ES_VERSION_3_2 KHR_texture_compression_astc_ldr;
    BASE_INSTANCE: EXT_base_instance;
    BASE_VERTEX: ES_VERSION_3_2 OES_draw_elements_base_vertex EXT_draw_elements_base_vertex;
    BGRA_TEXTURES: EXT_texture_format_BGRA8888;
    BORDER_CLAMP: ES_VERSION_3_2 OES_texture_border_clamp EXT_texture_border_clamp;
    BPTC: EXT_texture_compression_bptc;
    BUFFER_STORAGE: EXT_buffer_storage;
    CLIP_CONTROL: EXT_clip_control;
    CLIP_DISTANCE: EXT_clip_cull_distance;
    COLOR_FLOAT: ES_VERSION_3_2 EXT_color_buffer_float;
    CONDITIONAL_RENDER: NV_conditional_render;
    COPY_IMAGE: ES_VERSION_3_2 OES_copy_image EXT_copy_image;
    CUBE_ARRAY: ES_VERSION_3_2 OES_texture_cube_map_array EXT_texture_cube_map_array;
    DEPTH_CLAMP: EXT_depth_clamp;
    DUAL_SOURCE: EXT_blend_func_extended;
    EXTERNAL_BUFFER: EXT_external_buffer;
    FLOAT_BLEND: EXT_float_blend;
    FLOAT_LINEAR: OES_texture_float_linear;
    FRAMEBUFFER_FETCH: EXT_shader_framebuffer_fetch;
    GEOMETRY_POINT_SIZE: EXT_geometry_point_size OES_geometry_point_size;
    GEOMETRY_SHADER: ES_VERSION_3_2 EXT_geometry_shader OES_geometry_shader;
    GPU_SHADER_5: ES_VERSION_3_2 EXT_gpu_shader5 OES_gpu_shader5;
    IMAGE_FORMATS: NV_image_formats;
    INDEXED_BLEND: ES_VERSION_3_2 OES_draw_buffers_indexed EXT_draw_buffers_indexed;
    MIRROR_CLAMP: EXT_texture_mirror_clamp_to_edge;
    MULTISAMPLE_ARRAY: ES_VERSION_3_2 OES_texture_storage_multisample_2d_array;
    MULTISAMPLE_CONTROL: EXT_multisample_compatibility;
    MULTI_DRAW: EXT_multi_draw_arrays;
    MULTI_DRAW_INDIRECT: EXT_multi_draw_indirect;
    NORM_16: EXT_texture_norm16;
    NO_PERSPECTIVE: NV_shader_noperspective_interpolation;
    OFFSET_CLAMP: EXT_polygon_offset_clamp;
    PARALLEL_COMPILE: KHR_parallel_shader_compile;
    POLYGON_MODE: NV_polygon_mode;
    QUERY_LOD: EXT_texture_query_lod;
    RENDER_SNORM: EXT_render_snorm;
    RGTC: EXT_texture_compression_rgtc;
    ROBUSTNESS: ES_VERSION_3_2 KHR_robustness EXT_robustness;
    ROBUST_BEHAVIOR: ES_VERSION_3_2 KHR_robust_buffer_access_behavior;
    S3TC: EXT_texture_compression_s3tc;
    S3TC_SRGB: EXT_texture_compression_s3tc_srgb NV_sRGB_formats;
    SAMPLE_SHADING: ES_VERSION_3_2 OES_sample_shading;
    SHADOW_LOD: EXT_texture_shadow_lod;
    SRGB_DECODE: EXT_texture_sRGB_decode;
    SRGB_WRITE: EXT_sRGB_write_control;
    STENCIL_8: ES_VERSION_3_2 OES_texture_stencil8;
    TESSELLATION: ES_VERSION_3_2 EXT_tessellation_shader OES_tessellation_shader;
    TESSELLATION_POINT_SIZE: EXT_tessellation_point_size OES_tessellation_point_size;
    TEXTURE_BARRIER: NV_texture_barrier;
    TEXTURE_BUFFER: ES_VERSION_3_2 OES_texture_buffer EXT_texture_buffer;
    TEXTURE_VIEW: OES_texture_view EXT_texture_view;
    TIMER_QUERY: EXT_disjoint_timer_query;
    VERSION_3_2: ES_VERSION_3_2;
    VIEWPORT_ARRAY: OES_viewport_array;
}

/// What desktop GL 3.3 cannot do without. `all` spares these, though it takes them from extensions and not from 3.2.
const ESSENTIAL: Extensions = Extensions::BORDER_CLAMP
    .union(Extensions::CLIP_DISTANCE)
    .union(Extensions::COLOR_FLOAT)
    .union(Extensions::DEPTH_CLAMP)
    .union(Extensions::DUAL_SOURCE)
    .union(Extensions::GEOMETRY_POINT_SIZE)
    .union(Extensions::GEOMETRY_SHADER)
    .union(Extensions::INDEXED_BLEND)
    .union(Extensions::MULTISAMPLE_ARRAY)
    .union(Extensions::NO_PERSPECTIVE)
    .union(Extensions::SRGB_WRITE)
    .union(Extensions::TEXTURE_BUFFER)
    .union(Extensions::TIMER_QUERY);

/// The version or extension that brings each ability that the host has.
pub struct Providers(Vec<(Extensions, &'static str)>);

impl Providers {
    /// `offered` is the host's list of extensions. Hiding any name of an ability hides it, with or without `GL_`.
    pub fn new(offered: &str, is_3_2: bool, disabled: &Disabled) -> Self {
        let is_3_2 = is_3_2 && !disabled.names("all");
        let is_named = |name: &&str| disabled.names(name) || disabled.names(&name["GL_".len()..]);
        let is_plain = disabled.names("all") && is_named(&VERSION_3_2);
        let is_hidden = |flag, names: &[&str]| {
            is_plain || names.iter().any(is_named) || (disabled.names("all") && !ESSENTIAL.contains(flag))
        };
        let is_offered = |name: &&str| {
            if *name == VERSION_3_2 { is_3_2 } else { offered.split_whitespace().any(|listed| listed == *name) }
        };
        let usable = PROVIDERS.iter().filter(|&&(flag, names)| !is_hidden(flag, names));
        Self(usable.filter_map(|&(flag, names)| Some((flag, names.iter().copied().find(is_offered)?))).collect())
    }

    pub fn extensions(&self) -> Extensions {
        self.0.iter().map(|&(flag, _)| flag).collect()
    }

    /// How the names of `extension`'s functions end. No extension means the core.
    pub fn suffix(&self, extension: Extensions) -> Option<&'static str> {
        match self.0.iter().find(|&&(flag, _)| flag == extension) {
            Some((_, VERSION_3_2)) => Some(""),
            Some((_, name)) => name.split('_').nth(1),
            None => extension.is_empty().then_some(""),
        }
    }
}

impl Extensions {
    /// The extensions that may bring these abilities.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let listed = PROVIDERS.iter().filter(move |&&(flag, _)| self.contains(flag));
        listed.flat_map(|(_, names)| names.iter().copied()).filter(|&name| name != VERSION_3_2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFFERED: &str = "GL_EXT_copy_image GL_EXT_depth_clamp GL_EXT_texture_view_not";

    fn providers(is_3_2: bool, disabled: &str) -> Providers {
        Providers::new(OFFERED, is_3_2, &Disabled::parse(disabled))
    }

    #[test]
    fn functions_are_named_after_their_provider() {
        assert_eq!(providers(false, "").suffix(Extensions::COPY_IMAGE), Some("EXT"));
        assert_eq!(providers(true, "").suffix(Extensions::COPY_IMAGE), Some(""));
        assert_eq!(providers(true, "").suffix(Extensions::TEXTURE_VIEW), None);
    }

    #[test]
    fn any_name_of_an_ability_hides_it() {
        for name in ["oes_copy_image", "GL_EXT_copy_image", "ES_VERSION_3_2"] {
            let extensions = providers(true, name).extensions();
            assert!(!extensions.contains(Extensions::COPY_IMAGE) && extensions.contains(Extensions::DEPTH_CLAMP));
        }
        assert_eq!(providers(true, "all").extensions(), Extensions::DEPTH_CLAMP);
        assert!(providers(true, "all,ES_VERSION_3_2").extensions().is_empty());
    }
}
