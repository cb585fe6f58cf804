/* Direct3D 9 through wined3d: the fixed pipeline, shader model 3, and the resources that games use. */
#include "harness.h"

#include <d3d9.h>
#include <d3dcompiler.h>

#define DEVICE(method, ...) TRY(device->lpVtbl->method(device, ##__VA_ARGS__))
#define STATE(name, value) DEVICE(SetRenderState, D3DRS_##name, value)
#define OPAQUE_(colour) (0xff000000 | (colour))

enum { LAYOUT = D3DFVF_XYZ | D3DFVF_NORMAL | D3DFVF_DIFFUSE | D3DFVF_TEX1 };
struct vertex { float position[3], normal[3]; D3DCOLOR colour; float place[2]; };

static IDirect3DDevice9 *device;

static void clear(unsigned colour) { DEVICE(Clear, 0, NULL, D3DCLEAR_TARGET | D3DCLEAR_ZBUFFER | D3DCLEAR_STENCIL, colour, 1, 0); }

/* A strip that reaches from the top of the target down to `bottom`. */
static void fill_quad(struct vertex *quad, float bottom, float depth, D3DCOLOR colour) {
    for (int i = 0; i < 4; i++)
        quad[i] = (struct vertex){{i & 1 ? 2 : -2, i & 2 ? bottom : 2, depth}, {0, 0, -1}, colour, {.5f, .5f}};
}

static void draw_part(float bottom, float depth, D3DCOLOR colour) {
    struct vertex quad[4];
    fill_quad(quad, bottom, depth, colour);
    DEVICE(DrawPrimitiveUP, D3DPT_TRIANGLESTRIP, 2, quad, sizeof *quad);
}

static void draw(float depth, D3DCOLOR colour) { draw_part(-2, depth, colour); }

static unsigned pixel(int x, int y) {
    IDirect3DSurface9 *target, *copy;
    D3DLOCKED_RECT rows;
    DEVICE(GetRenderTarget, 0, &target);
    DEVICE(CreateOffscreenPlainSurface, SIDE, SIDE, D3DFMT_A8R8G8B8, D3DPOOL_SYSTEMMEM, &copy, NULL);
    DEVICE(GetRenderTargetData, target, copy);
    TRY(IDirect3DSurface9_LockRect(copy, &rows, NULL, D3DLOCK_READONLY));
    unsigned colour = ((unsigned *)((char *)rows.pBits + y * rows.Pitch))[x];
    IDirect3DSurface9_UnlockRect(copy), IDirect3DSurface9_Release(copy), IDirect3DSurface9_Release(target);
    return colour;
}

static void fixed_pipeline(void) {
    clear(BLUE), draw_part(0, .5f, OPAQUE_(RED));
    expect("vertex colours, at the top", pixel(8, 8), RED);
    expect("the cleared bottom", pixel(8, SIDE - 8), BLUE);
    draw(.75f, OPAQUE_(GREEN));
    expect("the depth test", pixel(8, 8), RED);

    clear(BLUE);
    STATE(ALPHABLENDENABLE, TRUE), STATE(SRCBLEND, D3DBLEND_SRCALPHA), STATE(DESTBLEND, D3DBLEND_INVSRCALPHA);
    draw(.5f, 0x80000000 | RED), STATE(ALPHABLENDENABLE, FALSE);
    expect("blending", pixel(8, 8), 0x80007f);

    STATE(ALPHATESTENABLE, TRUE), STATE(ALPHAFUNC, D3DCMP_GREATER), STATE(ALPHAREF, 0x80);
    draw(.5f, OPAQUE_(GREEN)), draw(.5f, 0x40000000 | RED), STATE(ALPHATESTENABLE, FALSE);
    expect("the alpha test", pixel(8, 8), GREEN);

    STATE(FOGENABLE, TRUE), STATE(FOGCOLOR, BLUE), STATE(FOGVERTEXMODE, D3DFOG_LINEAR);
    draw(.5f, OPAQUE_(RED)), STATE(FOGENABLE, FALSE);
    expect("fog", pixel(8, 8), 0x800080);

    DEVICE(SetLight, 0, &(D3DLIGHT9){.Type = D3DLIGHT_DIRECTIONAL, .Diffuse = {1, .5f, 0, 1}, .Direction = {0, 0, 1}});
    DEVICE(LightEnable, 0, TRUE), STATE(LIGHTING, TRUE), draw(.5f, OPAQUE_(WHITE)), STATE(LIGHTING, FALSE);
    expect("a light", pixel(8, 8), 0xff8000);

    clear(BLUE), DEVICE(SetClipPlane, 0, (float[]){1, 0, 0, 0}), STATE(CLIPPLANEENABLE, 1);
    draw(.5f, OPAQUE_(RED)), STATE(CLIPPLANEENABLE, 0);
    expect("outside a clip plane", pixel(8, 8), BLUE);
    expect("inside it", pixel(SIDE - 8, 8), RED);
}

static void sample(const char *what, D3DFORMAT format, const void *texels, size_t size, int side, unsigned wanted) {
    IDirect3DTexture9 *texture;
    D3DLOCKED_RECT rows;
    DEVICE(CreateTexture, side, side, 1, 0, format, D3DPOOL_MANAGED, &texture, NULL);
    TRY(IDirect3DTexture9_LockRect(texture, 0, &rows, NULL, 0));
    memcpy(rows.pBits, texels, size), IDirect3DTexture9_UnlockRect(texture, 0);
    DEVICE(SetTexture, 0, (IDirect3DBaseTexture9 *)texture), clear(0), draw(.5f, OPAQUE_(WHITE));
    expect(what, pixel(8, 8), wanted);
    DEVICE(SetTexture, 0, NULL), IDirect3DTexture9_Release(texture);
}

static void textures(void) {
    sample("A8R8G8B8", D3DFMT_A8R8G8B8, &(DWORD){0xff336699}, 4, 1, 0x336699);
    sample("R5G6B5", D3DFMT_R5G6B5, &(WORD){0xf81f}, 2, 1, RED | BLUE);
    sample("A1R5G5B5", D3DFMT_A1R5G5B5, &(WORD){0xfc00}, 2, 1, RED);
    sample("A4R4G4B4", D3DFMT_A4R4G4B4, &(WORD){0xf369}, 2, 1, 0x336699);
    sample("L8", D3DFMT_L8, &(BYTE){0x40}, 1, 1, 0x404040);
    sample("V8U8", D3DFMT_V8U8, &(WORD){0x007f}, 2, 1, RED | BLUE);
    sample("A16B16G16R16F", D3DFMT_A16B16G16R16F, (WORD[]){0x3c00, 0x3800, 0, 0x3c00}, 8, 1, 0xff8000);
    sample("DXT1", D3DFMT_DXT1, GREEN_BLOCK, sizeof GREEN_BLOCK, 4, GREEN);
}

static const DWORD *assemble(const char *text) {
    typedef HRESULT WINAPI assembler(const void *, SIZE_T, const char *, void *, void *, UINT, ID3DBlob **, ID3DBlob **);
    assembler *function = (assembler *)(void *)GetProcAddress(LoadLibrary("d3dcompiler_47"), "D3DAssemble");
    ID3DBlob *code;
    TRY(function(text, strlen(text), NULL, NULL, NULL, 0, &code, NULL));
    return ID3D10Blob_GetBufferPointer(code);
}

static void shaders(void) {
    IDirect3DVertexShader9 *vertex;
    IDirect3DPixelShader9 *fragment;
    DEVICE(CreateVertexShader, assemble("vs_3_0\ndcl_position v0\ndcl_position o0\ndcl_texcoord o1\n"
                                        "mov o0, v0\nmova a0.x, c0.x\nmov o1, c[a0.x + 1]\n"), &vertex);
    DEVICE(CreatePixelShader, assemble("ps_3_0\ndcl_texcoord v0\ndefi i0, 3, 0, 0, 0\n"
                                       "mov r0, c0\nrep i0\nadd r0, r0, v0\nendrep\nmov oC0, r0\n"), &fragment);
    DEVICE(SetVertexShaderConstantF, 0, (float[]){1, 0, 0, 0, /* c1 */ 1, 1, 1, 1, /* c2 */ 0, .2f, 0, 0}, 3);
    DEVICE(SetPixelShaderConstantF, 0, (float[]){.2f, 0, 1, 1}, 1);
    DEVICE(SetVertexShader, vertex), DEVICE(SetPixelShader, fragment), clear(0), draw(.5f, 0);
    expect("shaders with an address register and a loop", pixel(8, 8), 0x3399ff);
    DEVICE(SetVertexShader, NULL), DEVICE(SetPixelShader, NULL);
}

/* Each draw must see what was in the buffer when it was made, though the next lock does not wait for it. */
static void dynamic_buffer(void) {
    IDirect3DVertexBuffer9 *buffer;
    struct vertex *quad;
    enum { BYTES = 4 * sizeof *quad, QUADS = 8 };
    DEVICE(CreateVertexBuffer, 2 * BYTES, D3DUSAGE_DYNAMIC | D3DUSAGE_WRITEONLY, LAYOUT, D3DPOOL_DEFAULT, &buffer, NULL);
    DEVICE(SetStreamSource, 0, buffer, 0, sizeof *quad), clear(0);
    for (int i = 0; i < QUADS; i++) {
        TRY(IDirect3DVertexBuffer9_Lock(buffer, i % 2 * BYTES, BYTES, (void **)&quad, i % 2 ? D3DLOCK_NOOVERWRITE : D3DLOCK_DISCARD));
        fill_quad(quad, 2.f * i / QUADS - 1, .5f, OPAQUE_(0x200000 * i | 0x80));
        IDirect3DVertexBuffer9_Unlock(buffer), DEVICE(DrawPrimitive, D3DPT_TRIANGLESTRIP, i % 2 * 4, 2);
    }
    expect("a dynamic buffer's second draw", pixel(8, SIDE - 12), 0x200080);
    expect("its last", pixel(8, 4), 0xe00080);
    DEVICE(SetStreamSource, 0, NULL, 0, 0), IDirect3DVertexBuffer9_Release(buffer);
}

static void occlusion_query(void) {
    IDirect3DQuery9 *query;
    DWORD count = 0;
    DEVICE(CreateQuery, D3DQUERYTYPE_OCCLUSION, &query), clear(0);
    IDirect3DQuery9_Issue(query, D3DISSUE_BEGIN), draw(.5f, 0), IDirect3DQuery9_Issue(query, D3DISSUE_END);
    while (IDirect3DQuery9_GetData(query, &count, sizeof count, D3DGETDATA_FLUSH) == S_FALSE) Sleep(1);
    expect_count("an occlusion query", count, SIDE * SIDE);
    IDirect3DQuery9_Release(query);
}

static void multisampled_target(void) {
    IDirect3DSurface9 *back, *target;
    DEVICE(GetRenderTarget, 0, &back), clear(0), STATE(ZENABLE, FALSE);
    DEVICE(CreateRenderTarget, SIDE, SIDE, D3DFMT_A8R8G8B8, D3DMULTISAMPLE_4_SAMPLES, 0, FALSE, &target, NULL);
    DEVICE(SetRenderTarget, 0, target), draw(.5f, OPAQUE_(GREEN)), DEVICE(SetRenderTarget, 0, back);
    DEVICE(StretchRect, target, NULL, back, NULL, D3DTEXF_NONE), STATE(ZENABLE, TRUE);
    expect("a resolved target", pixel(8, 8), GREEN);
    IDirect3DSurface9_Release(target), IDirect3DSurface9_Release(back);
}

static void begin(void) { DEVICE(SetFVF, LAYOUT), STATE(LIGHTING, FALSE), DEVICE(BeginScene); }

static void present(const char *what, HWND window, int side, unsigned colour) {
    settle(), clear(BLUE), draw_part(0, .5f, OPAQUE_(colour)), DEVICE(EndScene), DEVICE(Present, NULL, NULL, NULL, NULL);
    expect_on_screen(what, window, side - 8, 8, colour);
    expect_on_screen("its bottom", window, side - 8, side - 8, BLUE);
}

int main(void) {
    HWND window = open_window(NULL, 100, 100);
    IDirect3D9 *library = Direct3DCreate9(D3D_SDK_VERSION);
    NEED(library);
    D3DPRESENT_PARAMETERS chain = {
        .BackBufferFormat = D3DFMT_A8R8G8B8, .SwapEffect = D3DSWAPEFFECT_DISCARD, .Windowed = TRUE,
        .EnableAutoDepthStencil = TRUE, .AutoDepthStencilFormat = D3DFMT_D24S8,
    };
    TRY(IDirect3D9_CreateDevice(library, 0, D3DDEVTYPE_HAL, window, D3DCREATE_HARDWARE_VERTEXPROCESSING, &chain, &device));
    begin(), fixed_pipeline(), textures(), shaders(), dynamic_buffer(), occlusion_query(), multisampled_target();
    present("a presented frame", window, SIDE, RED);

    resize(window, chain.BackBufferWidth = chain.BackBufferHeight = 2 * SIDE);
    DEVICE(Reset, &chain), begin();
    present("a frame after a reset", window, 2 * SIDE, GREEN);
    IDirect3DDevice9_Release(device);
    return finish();
}
