//! The kinds of object in the pipe.

crate::kinds! {
    /// One GL context's bound state.
    Context,
    /// Bytes of a fixed size.
    Buffer,
    /// Images of a fixed size and format.
    Texture,
    /// A texture or a buffer range, as a shader sees it.
    View,
    /// Filtering and wrapping.
    Sampler,
    /// Rasterisation, depth, stencil and blend state.
    RenderState,
    /// How vertex buffers feed a program's inputs.
    VertexLayout,
    /// Linked shader stages, and their constants.
    Program,
    /// A counter or a timer.
    Query,
    /// A transform feedback operation.
    Feedback,
    /// One of a window's buffers, to present to.
    Surface,
}
