// Deriche's recursive filter: a causal and an anticausal pass along each axis.
#define FLOAT_BY_DEFAULT
#include "kernel.h"

#ifndef W
enum { W = 4096, H = 2160 };
#endif

static void kernel_deriche(int w, int h, real alpha, real imgIn[DIM(W, w)][DIM(H, h)],
                           real imgOut[DIM(W, w)][DIM(H, h)], real causal[DIM(W, w)][DIM(H, h)],
                           real anticausal[DIM(W, w)][DIM(H, h)]) {
    // What came one and two steps ago: inputs along rows and along columns, and outputs of each direction.
    real left1, above1, forth1, forth2, right1, right2, below1, below2, back1, back2;
    real gain, behind1, ahead1, ahead2, feedback1, feedback2, weight;
#pragma scop
    gain = (1 - EXP(-alpha)) * (1 - EXP(-alpha)) / (1 + 2 * alpha * EXP(-alpha) - EXP(2 * alpha));
    behind1 = gain * EXP(-alpha) * (alpha - 1);
    ahead1 = gain * EXP(-alpha) * (alpha + 1);
    ahead2 = -gain * EXP(-2 * alpha);
    feedback1 = POW(2, -alpha);
    feedback2 = -EXP(-2 * alpha);
    weight = 1;
    for (int i = 0; i < w; i++) {
        forth1 = 0;
        forth2 = 0;
        left1 = 0;
        for (int j = 0; j < h; j++) {
            causal[i][j] = gain * imgIn[i][j] + behind1 * left1 + feedback1 * forth1 + feedback2 * forth2;
            left1 = imgIn[i][j];
            forth2 = forth1;
            forth1 = causal[i][j];
        }
    }
    for (int i = 0; i < w; i++) {
        back1 = 0;
        back2 = 0;
        right1 = 0;
        right2 = 0;
        for (int j = h - 1; j >= 0; j--) {
            anticausal[i][j] = ahead1 * right1 + ahead2 * right2 + feedback1 * back1 + feedback2 * back2;
            right2 = right1;
            right1 = imgIn[i][j];
            back2 = back1;
            back1 = anticausal[i][j];
        }
    }
    for (int i = 0; i < w; i++)
        for (int j = 0; j < h; j++)
            imgOut[i][j] = weight * (causal[i][j] + anticausal[i][j]);

    for (int j = 0; j < h; j++) {
        above1 = 0;
        forth1 = 0;
        forth2 = 0;
        for (int i = 0; i < w; i++) {
            causal[i][j] = gain * imgOut[i][j] + behind1 * above1 + feedback1 * forth1 + feedback2 * forth2;
            above1 = imgOut[i][j];
            forth2 = forth1;
            forth1 = causal[i][j];
        }
    }
    for (int j = 0; j < h; j++) {
        below1 = 0;
        below2 = 0;
        back1 = 0;
        back2 = 0;
        for (int i = w - 1; i >= 0; i--) {
            anticausal[i][j] = ahead1 * below1 + ahead2 * below2 + feedback1 * back1 + feedback2 * back2;
            below2 = below1;
            below1 = imgOut[i][j];
            back2 = back1;
            back1 = anticausal[i][j];
        }
    }
    for (int i = 0; i < w; i++)
        for (int j = 0; j < h; j++)
            imgOut[i][j] = weight * (causal[i][j] + anticausal[i][j]);
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_deriche(W, H, (real)0.25, array[0], array[1], array[2], array[3]);
}
