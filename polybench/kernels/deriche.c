// Deriche's recursive filter: a causal and an anticausal pass along each axis.
#define FLOAT_BY_DEFAULT
#include "kernel.h"

#ifndef W
enum { W = 4096, H = 2160 };
#endif

void kernel_deriche(int w, int h, real alpha, real imgIn[DIM(W, w)][DIM(H, h)], real imgOut[DIM(W, w)][DIM(H, h)],
                    real causal[DIM(W, w)][DIM(H, h)], real anticausal[DIM(W, w)][DIM(H, h)]) {
    const real decay = EXP(-alpha);
    const real gain = (1 - decay) * (1 - decay) / (1 + 2 * alpha * decay - EXP(2 * alpha));
    const real behind1 = gain * decay * (alpha - 1);
    const real ahead1 = gain * decay * (alpha + 1);
    const real ahead2 = -gain * EXP(-2 * alpha);
    const real feedback1 = POW(2, -alpha);
    const real feedback2 = -EXP(-2 * alpha);
    // The inputs and outputs of one and two steps ago.
    real in1, in2, out1, out2;
#pragma scop
    for (int i = 0; i < w; i++) {
        in1 = 0;
        out1 = 0;
        out2 = 0;
        for (int j = 0; j < h; j++) {
            causal[i][j] = gain * imgIn[i][j] + behind1 * in1 + feedback1 * out1 + feedback2 * out2;
            in1 = imgIn[i][j];
            out2 = out1;
            out1 = causal[i][j];
        }
    }
    for (int i = 0; i < w; i++) {
        in1 = 0;
        in2 = 0;
        out1 = 0;
        out2 = 0;
        for (int j = h - 1; j >= 0; j--) {
            anticausal[i][j] = ahead1 * in1 + ahead2 * in2 + feedback1 * out1 + feedback2 * out2;
            in2 = in1;
            in1 = imgIn[i][j];
            out2 = out1;
            out1 = anticausal[i][j];
        }
    }
    for (int i = 0; i < w; i++)
        for (int j = 0; j < h; j++)
            imgOut[i][j] = causal[i][j] + anticausal[i][j];

    for (int j = 0; j < h; j++) {
        in1 = 0;
        out1 = 0;
        out2 = 0;
        for (int i = 0; i < w; i++) {
            causal[i][j] = gain * imgOut[i][j] + behind1 * in1 + feedback1 * out1 + feedback2 * out2;
            in1 = imgOut[i][j];
            out2 = out1;
            out1 = causal[i][j];
        }
    }
    for (int j = 0; j < h; j++) {
        in1 = 0;
        in2 = 0;
        out1 = 0;
        out2 = 0;
        for (int i = w - 1; i >= 0; i--) {
            anticausal[i][j] = ahead1 * in1 + ahead2 * in2 + feedback1 * out1 + feedback2 * out2;
            in2 = in1;
            in1 = imgOut[i][j];
            out2 = out1;
            out1 = anticausal[i][j];
        }
    }
    for (int i = 0; i < w; i++)
        for (int j = 0; j < h; j++)
            imgOut[i][j] = causal[i][j] + anticausal[i][j];
#pragma endscop
}
