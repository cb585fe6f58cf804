// A frame of video, from its planes to red, green and blue.

layout(set = 0, binding = 0, std140) uniform Constants {
    vec4 places[3];    // For Y, Cb and Cr, the scale (xy) and the offset (zw) from a pixel to its sample.
    vec4 channels[3];  // 1 for the channel that holds each.
    vec4 matrix[3];
};

layout(set = 2, binding = 0) uniform sampler2D luma;
layout(set = 2, binding = 1) uniform sampler2D blue;
layout(set = 2, binding = 2) uniform sampler2D red;

layout(location = 0) out vec4 color;

#define COMPONENT(plane, at) dot(textureLod(plane, gl_FragCoord.xy * places[at].xy + places[at].zw, 0.0), channels[at])

void main() {
    vec4 coded = vec4(COMPONENT(luma, 0), COMPONENT(blue, 1), COMPONENT(red, 2), 1.0);
    color = vec4(dot(matrix[0], coded), dot(matrix[1], coded), dot(matrix[2], coded), 1.0);
}
