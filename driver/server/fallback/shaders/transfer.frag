// Every transfer. One each of SOURCE_*, SCALAR_* and OUTPUT_* is defined; see src/shaders.rs.
// Texels are taken one by one, so any format can be filtered. They are sampled at their centres where that is
// possible, since GLES decodes sRGB in a texelFetch whatever the view says.

#ifdef OUTPUT_StencilExport
#extension GL_ARB_shader_stencil_export : require
#endif

layout(set = 0, binding = 0, std140) uniform Constants {
    vec4 axes;       // How far the source moves for a pixel along x (xy), and along y (zw).
    vec4 start;      // The source's position at the rectangle's corner; z is its layer or slice.
    ivec4 last;      // The source's last texel.
    ivec4 swizzle;
    uvec4 fill;      // The bits of the colour, where there is no source.
    vec2 corner;
    int firstSample;
    int samples;     // How many to average.
    int taps;        // 1 for the nearest texel, 4 to filter within a layer, 8 to filter between slices.
    int encodes;     // Undoes a view's sRGB decoding.
    int decodes;     // Undoes an attachment's sRGB encoding.
    uint stencilBit;
    int clamps;      // 1 keeps the colour from 0 to 1, and 2 from -1 to 1.
};

#if defined(SCALAR_Float)
#define TYPED(name) name
#define TO_BITS floatBitsToUint
#define FROM_BITS uintBitsToFloat
#elif defined(SCALAR_Sint)
#define TYPED(name) i##name
#define TO_BITS uvec4
#define FROM_BITS ivec4
#else
#define TYPED(name) u##name
#define TO_BITS uvec4
#define FROM_BITS uvec4
#endif
#define Texel TYPED(vec4)
#define SOURCE(type) layout(set = 2, binding = 0) uniform TYPED(type) source

vec3 centre(ivec3 at) {
    return (vec3(at) + 0.5) / vec3(last.xyz + 1);
}

// The direction of the centre of a cube's texel.
vec3 direction(ivec3 at) {
    vec2 side = centre(at).xy * 2.0 - 1.0;
    int face = at.z % 6;
    float way = (face & 1) == 0 ? 1.0 : -1.0;
    if (face < 2) return vec3(way, -side.y, -way * side.x);
    if (face < 4) return vec3(side.x, way, way * side.y);
    return vec3(way * side.x, -side.y, way);
}

#if defined(SOURCE_Plane)
SOURCE(sampler2D);
#define FETCH(at, index) textureLod(source, centre(at).xy, 0.0)
#elif defined(SOURCE_PlaneArray)
SOURCE(sampler2DArray);
#define FETCH(at, index) textureLod(source, vec3(centre(at).xy, at.z), 0.0)
#elif defined(SOURCE_Volume)
SOURCE(sampler3D);
#define FETCH(at, index) textureLod(source, centre(at), 0.0)
#elif defined(SOURCE_Cube)
SOURCE(samplerCube);
#define FETCH(at, index) textureLod(source, direction(at), 0.0)
#elif defined(SOURCE_CubeArray)
SOURCE(samplerCubeArray);
#define FETCH(at, index) textureLod(source, vec4(direction(at), at.z / 6), 0.0)
#elif defined(SOURCE_Samples)
SOURCE(sampler2DMS);
#define FETCH(at, index) texelFetch(source, at.xy, index)
#elif defined(SOURCE_SamplesArray)
SOURCE(sampler2DMSArray);
#define FETCH(at, index) texelFetch(source, at, index)
#else
#define FETCH(at, index) FROM_BITS(fill)
#endif

Texel fetch(ivec3 unclamped) {
    ivec3 at = clamp(unclamped, ivec3(0), last.xyz);
    Texel texel = FETCH(at, firstSample);
#if defined(SCALAR_Float) && (defined(SOURCE_Samples) || defined(SOURCE_SamplesArray))
    // A lone sample meets no arithmetic, which may change a zero's sign, a denormal or a NaN.
    if (samples > 1) {
        for (int index = 1; index < samples; ++index) texel += FETCH(at, firstSample + index);
        texel /= float(samples);
    }
#endif
#if defined(SCALAR_Float) && !defined(OUTPUT_Depth)
    if (encodes != 0) {
        vec3 curve = 1.055 * pow(texel.rgb, vec3(1.0 / 2.4)) - 0.055;
        texel.rgb = mix(curve, texel.rgb * 12.92, lessThan(texel.rgb, vec3(0.0031308)));
    }
#endif
    return texel;
}

Texel lookUp() {
    vec2 offset = gl_FragCoord.xy - corner;
    vec3 position = start.xyz + vec3(offset.x * axes.xy + offset.y * axes.zw, 0.0);
#ifdef SCALAR_Float
    // One loop of unknown length keeps the code small, as each format may need it compiled anew.
    vec3 centred = taps > 1 ? position - 0.5 : position;
    vec3 below = floor(centred);
    vec4 sum = vec4(0.0);
    for (int index = 0; index < taps; ++index) {
        ivec3 neighbour = ivec3(index, index >> 1, index >> 2) & 1;
        vec3 shares = abs(vec3(1 - neighbour) - (centred - below));
        float weight = shares.x * shares.y * shares.z;
        vec4 texel = fetch(ivec3(below) + neighbour);
        sum = taps == 1 ? texel : weight > 0.0 ? sum + weight * texel : sum;
    }
    return sum;
#else
    return fetch(ivec3(floor(position)));
#endif
}

#if defined(OUTPUT_Color)
layout(location = 0) out Texel color;

void main() {
    Texel texel = lookUp();
    Texel constant = Texel(0, 1, 0, 0);
    for (int channel = 0; channel < 4; ++channel) {
        int from = swizzle[channel];
        color[channel] = from < 4 ? texel[from & 3] : constant[from & 1];
    }
#ifdef SCALAR_Float
    if (clamps != 0) color = clamp(color, float(1 - clamps), 1.0);
    if (decodes != 0) {
        vec3 encoded = clamp(color.rgb, 0.0, 1.0);
        color.rgb = mix(pow((encoded + 0.055) / 1.055, vec3(2.4)), encoded / 12.92, lessThan(encoded, vec3(0.04045)));
    }
#endif
}
#elif defined(OUTPUT_Bits)
layout(location = 0) out uvec4 bits;

void main() {
    bits = TO_BITS(lookUp());
}
#elif defined(OUTPUT_Depth)
void main() {
    gl_FragDepth = lookUp().r;
}
#elif defined(OUTPUT_StencilExport)
void main() {
    gl_FragStencilRefARB = int(lookUp().r);
}
#else
void main() {
    if ((lookUp().r & stencilBit) != stencilBit) discard;
}
#endif
