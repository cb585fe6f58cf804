//! `EGL_IMG_context_priority`, which is a hint: a driver may grant less than was asked.

use crate::{kit::*, rig::*};
use std::ptr::null_mut;

crate::scenarios! {
    Bare: work_stays_in_order_across_priorities;
}

unsafe fn work_stays_in_order_across_priorities() {
    let rig = Rig::new(Api::Es3);
    let levels = [egl::CONTEXT_PRIORITY_LOW_IMG, egl::CONTEXT_PRIORITY_HIGH_IMG, egl::CONTEXT_PRIORITY_MEDIUM_IMG];
    for (x, level) in (0..).zip(levels) {
        let attributes = [egl::CONTEXT_MAJOR_VERSION, 3, egl::CONTEXT_PRIORITY_LEVEL_IMG, level, egl::NONE];
        let (context, mut granted) = (egl::CreateContext(rig.display, rig.config, null_mut(), attributes.as_ptr()), 0);
        egl::QueryContext(rig.display, context, egl::CONTEXT_PRIORITY_LEVEL_IMG, &mut granted);
        assert!(
            [level, egl::CONTEXT_PRIORITY_MEDIUM_IMG].contains(&granted),
            "{granted:#x} was granted for {level:#x}"
        );

        egl::MakeCurrent(rig.display, rig.surface, rig.surface, context);
        gl::Enable(gl::SCISSOR_TEST);
        gl::Scissor(x, 0, SIDE, SIDE);
        clear([RED, GREEN, BLUE][x as usize]);
        rig.make_current();
        egl::DestroyContext(rig.display, context);
    }
    expect_pattern([0, 0, 4, 1], |x, _| [RED, GREEN, BLUE, BLUE][x as usize]);
}
