/* Direct3D 11 through wined3d. It uses compute shaders where the driver gives feature level 11. */
#include "harness.h"

#include <initguid.h>

#include <d3d11.h>
#include <d3dcompiler.h>

#define DEVICE(method, ...) TRY(device->lpVtbl->method(device, __VA_ARGS__))
#define CONTEXT_(method, ...) context->lpVtbl->method(context, __VA_ARGS__)
#define RESOURCE(object) ((ID3D11Resource *)(object))
#define CODE(blob) ID3D10Blob_GetBufferPointer(blob), ID3D10Blob_GetBufferSize(blob)

static const char SHADERS[] =
    "cbuffer constants : register(b0) { float4 tint; float4 place; };"
    "Texture2D image : register(t0); SamplerState smooth : register(s0);"
    "float4 vertex(float2 corner : POSITION, float shift : SHIFT) : SV_Position {"
    "    return float4(corner.x + shift, corner.y + place.y, place.z, 1.0);"
    "}"
    "float4 fragment() : SV_Target { return tint * image.Sample(smooth, float2(0.5, 0.5)); }";
static const char COMPUTE[] =
    "RWTexture2D<float4> image : register(u0);"
    "[numthreads(1, 1, 1)] void compute() { image[uint2(0, 0)] = float4(0.2, 0.4, 0.6, 1.0); }";

static ID3D11Device *device;
static ID3D11DeviceContext *context;
static ID3D11Buffer *constants;
static ID3D11Texture2D *back;
static ID3D11RenderTargetView *target;
static ID3D11DepthStencilView *depth;

static ID3DBlob *compile(const char *text, const char *entry, const char *profile) {
    ID3DBlob *code, *log = NULL;
    HRESULT result = D3DCompile(text, strlen(text), NULL, NULL, NULL, entry, profile, 0, 0, &code, &log);
    if (log) puts(ID3D10Blob_GetBufferPointer(log));
    TRY(result);
    return code;
}

static ID3D11Texture2D *texture(UINT side, DXGI_FORMAT format, UINT samples, UINT uses, const void *texels) {
    D3D11_TEXTURE2D_DESC description = {side, side, 1, 1, format, {samples, 0}, D3D11_USAGE_DEFAULT, uses, 0, 0};
    if (!uses) description.Usage = D3D11_USAGE_STAGING, description.CPUAccessFlags = D3D11_CPU_ACCESS_READ;
    D3D11_SUBRESOURCE_DATA data = {texels, 16, 0};
    ID3D11Texture2D *made;
    DEVICE(CreateTexture2D, &description, texels ? &data : NULL, &made);
    return made;
}

static void sample(ID3D11Texture2D *image) {
    ID3D11ShaderResourceView *view;
    DEVICE(CreateShaderResourceView, RESOURCE(image), NULL, &view), CONTEXT_(PSSetShaderResources, 0, 1, &view);
}

static void sample_texels(UINT side, DXGI_FORMAT format, const void *texels) {
    sample(texture(side, format, 1, D3D11_BIND_SHADER_RESOURCE, texels));
}

static void clear(void) {
    CONTEXT_(ClearRenderTargetView, target, (float[]){0, 0, 1, 1});
    CONTEXT_(ClearDepthStencilView, depth, D3D11_CLEAR_DEPTH | D3D11_CLEAR_STENCIL, 1, 0);
}

/* Two instances, side by side, that cover the target once they are moved up by `rise`. */
static void draw(unsigned colour, float rise, float distance) {
    D3D11_MAPPED_SUBRESOURCE map;
    float values[8] = {(colour >> 16) / 255.f, (colour >> 8 & 255) / 255.f, (colour & 255) / 255.f, .5f, 0, rise, distance};
    TRY(CONTEXT_(Map, RESOURCE(constants), 0, D3D11_MAP_WRITE_DISCARD, 0, &map));
    memcpy(map.pData, values, sizeof values), CONTEXT_(Unmap, RESOURCE(constants), 0);
    CONTEXT_(DrawInstanced, 4, 2, 0, 0);
}

static unsigned pixel(int x, int y) {
    ID3D11Texture2D *copy = texture(SIDE, DXGI_FORMAT_B8G8R8A8_UNORM, 1, 0, NULL);
    D3D11_MAPPED_SUBRESOURCE map;
    CONTEXT_(CopyResource, RESOURCE(copy), RESOURCE(back));
    TRY(CONTEXT_(Map, RESOURCE(copy), 0, D3D11_MAP_READ, 0, &map));
    unsigned colour = ((unsigned *)((char *)map.pData + y * map.RowPitch))[x];
    CONTEXT_(Unmap, RESOURCE(copy), 0), ID3D11Texture2D_Release(copy);
    return colour;
}

static void set_up_pipeline(void) {
    ID3DBlob *vertex_code = compile(SHADERS, "vertex", "vs_4_0"), *fragment_code = compile(SHADERS, "fragment", "ps_4_0");
    ID3D11VertexShader *vertex;
    ID3D11PixelShader *fragment;
    DEVICE(CreateVertexShader, CODE(vertex_code), NULL, &vertex), CONTEXT_(VSSetShader, vertex, NULL, 0);
    DEVICE(CreatePixelShader, CODE(fragment_code), NULL, &fragment), CONTEXT_(PSSetShader, fragment, NULL, 0);

    const float corners_and_shifts[] = {-1, 1, 0, 1, -1, -1, 0, -1, /* shifts */ 0, 1};
    const D3D11_INPUT_ELEMENT_DESC elements[] = {
        {"POSITION", 0, DXGI_FORMAT_R32G32_FLOAT, 0, 0, D3D11_INPUT_PER_VERTEX_DATA, 0},
        {"SHIFT", 0, DXGI_FORMAT_R32_FLOAT, 1, 0, D3D11_INPUT_PER_INSTANCE_DATA, 1},
    };
    ID3D11InputLayout *layout;
    ID3D11Buffer *buffer;
    DEVICE(CreateInputLayout, elements, 2, CODE(vertex_code), &layout), CONTEXT_(IASetInputLayout, layout);
    DEVICE(CreateBuffer, &(D3D11_BUFFER_DESC){sizeof corners_and_shifts, D3D11_USAGE_IMMUTABLE, D3D11_BIND_VERTEX_BUFFER},
           &(D3D11_SUBRESOURCE_DATA){corners_and_shifts}, &buffer);
    CONTEXT_(IASetVertexBuffers, 0, 2, (ID3D11Buffer *[]){buffer, buffer}, (UINT[]){8, 4}, (UINT[]){0, 32});
    CONTEXT_(IASetPrimitiveTopology, D3D11_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP);

    DEVICE(CreateBuffer, &(D3D11_BUFFER_DESC){32, D3D11_USAGE_DYNAMIC, D3D11_BIND_CONSTANT_BUFFER, D3D11_CPU_ACCESS_WRITE},
           NULL, &constants);
    CONTEXT_(VSSetConstantBuffers, 0, 1, &constants), CONTEXT_(PSSetConstantBuffers, 0, 1, &constants);

    ID3D11Texture2D *depths = texture(SIDE, DXGI_FORMAT_D24_UNORM_S8_UINT, 1, D3D11_BIND_DEPTH_STENCIL, NULL);
    DEVICE(CreateDepthStencilView, RESOURCE(depths), NULL, &depth), DEVICE(CreateRenderTargetView, RESOURCE(back), NULL, &target);
    CONTEXT_(OMSetRenderTargets, 1, &target, depth), CONTEXT_(RSSetViewports, 1, &(D3D11_VIEWPORT){0, 0, SIDE, SIDE, 0, 1});
}

static void textures(void) {
    const struct { const char *name; UINT side; DXGI_FORMAT format; const void *texels; unsigned colour; } rows[] = {
        {"BC1", 4, DXGI_FORMAT_BC1_UNORM, GREEN_BLOCK, GREEN},
        {"sRGB", 1, DXGI_FORMAT_R8G8B8A8_UNORM_SRGB, &(UINT){0xff00bcff}, 0xff8000},
        {"R10G10B10A2", 1, DXGI_FORMAT_R10G10B10A2_UNORM, &(UINT){0xfff003ff}, RED | BLUE},
        {"R32G32B32A32", 1, DXGI_FORMAT_R32G32B32A32_FLOAT, (float[]){1, 1, 1, 1}, WHITE},
    };
    for (size_t i = 0; i < ARRAYSIZE(rows); i++) {
        sample_texels(rows[i].side, rows[i].format, rows[i].texels), clear(), draw(WHITE, 0, .5f);
        expect(rows[i].name, pixel(8, 8), rows[i].colour);
    }
}

static void output_merger(void) {
    clear(), draw(RED, 1, .5f), draw(GREEN, 0, .75f);
    expect("the depth test, and a discarded buffer's first draw", pixel(8, 8), RED);
    expect("the second instance of its second", pixel(SIDE - 8, SIDE - 8), GREEN);

    ID3D11BlendState *blend = NULL;
    D3D11_RENDER_TARGET_BLEND_DESC over = {TRUE, D3D11_BLEND_SRC_ALPHA, D3D11_BLEND_INV_SRC_ALPHA, D3D11_BLEND_OP_ADD,
                                           D3D11_BLEND_ONE, D3D11_BLEND_ZERO, D3D11_BLEND_OP_ADD, D3D11_COLOR_WRITE_ENABLE_ALL};
    DEVICE(CreateBlendState, &(D3D11_BLEND_DESC){.RenderTarget = {over}}, &blend);
    CONTEXT_(OMSetBlendState, blend, NULL, ~0u), clear(), draw(RED, 0, .5f), CONTEXT_(OMSetBlendState, NULL, NULL, ~0u);
    expect("blending", pixel(8, 8), 0x800080);

    ID3D11Texture2D *samples = texture(SIDE, DXGI_FORMAT_B8G8R8A8_UNORM, 4, D3D11_BIND_RENDER_TARGET, NULL);
    ID3D11RenderTargetView *view;
    DEVICE(CreateRenderTargetView, RESOURCE(samples), NULL, &view);
    CONTEXT_(OMSetRenderTargets, 1, &view, NULL), draw(GREEN, 0, .5f), CONTEXT_(OMSetRenderTargets, 1, &target, depth);
    CONTEXT_(ResolveSubresource, RESOURCE(back), 0, RESOURCE(samples), 0, DXGI_FORMAT_B8G8R8A8_UNORM);
    expect("a resolved target", pixel(8, 8), GREEN);
}

static void occlusion_query(void) {
    ID3D11Asynchronous *query = NULL;
    UINT64 count = 0;
    DEVICE(CreateQuery, &(D3D11_QUERY_DESC){D3D11_QUERY_OCCLUSION}, (ID3D11Query **)&query), clear();
    CONTEXT_(Begin, query), draw(RED, 1, .5f), CONTEXT_(End, query);
    while (CONTEXT_(GetData, query, &count, sizeof count, 0) == S_FALSE) Sleep(1);
    expect_count("an occlusion query", count, SIDE * SIDE / 2);
}

static void compute(void) {
    ID3DBlob *code = compile(COMPUTE, "compute", "cs_5_0");
    ID3D11Texture2D *image = texture(1, DXGI_FORMAT_R8G8B8A8_UNORM, 1, D3D11_BIND_SHADER_RESOURCE | D3D11_BIND_UNORDERED_ACCESS, NULL);
    ID3D11ComputeShader *shader;
    ID3D11UnorderedAccessView *view, *none = NULL;
    DEVICE(CreateComputeShader, CODE(code), NULL, &shader), DEVICE(CreateUnorderedAccessView, RESOURCE(image), NULL, &view);
    CONTEXT_(CSSetShader, shader, NULL, 0), CONTEXT_(CSSetUnorderedAccessViews, 0, 1, &view, NULL);
    CONTEXT_(Dispatch, 1, 1, 1), CONTEXT_(CSSetUnorderedAccessViews, 0, 1, &none, NULL);
    sample(image), clear(), draw(WHITE, 0, .5f);
    expect("a compute shader's image", pixel(8, 8), 0x336699);
}

int main(void) {
    HWND window = open_window(NULL, 100, 100);
    DXGI_SWAP_CHAIN_DESC description = {
        .BufferDesc = {SIDE, SIDE, .Format = DXGI_FORMAT_B8G8R8A8_UNORM}, .SampleDesc = {1, 0},
        .BufferUsage = DXGI_USAGE_RENDER_TARGET_OUTPUT, .BufferCount = 1, .OutputWindow = window, .Windowed = TRUE,
    };
    IDXGISwapChain *chain;
    D3D_FEATURE_LEVEL level;
    TRY(D3D11CreateDeviceAndSwapChain(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0, D3D11_SDK_VERSION, &description,
                                      &chain, &device, &level, &context));
    printf("feature level %d.%d\n", level >> 12, level >> 8 & 15);
    NEED(level >= D3D_FEATURE_LEVEL_10_0);
    TRY(IDXGISwapChain_GetBuffer(chain, 0, &IID_ID3D11Texture2D, (void **)&back));
    set_up_pipeline(), textures(), output_merger(), occlusion_query();

    settle(), clear(), draw(RED, 1, .5f), TRY(IDXGISwapChain_Present(chain, 1, 0));
    expect_on_screen("a presented frame", window, 8, 8, RED);
    expect_on_screen("its bottom", window, 8, SIDE - 8, BLUE);
    if (level >= D3D_FEATURE_LEVEL_11_0) compute();
    return finish();
}
