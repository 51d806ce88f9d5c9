// Accelerations of bodies in an array of structures.
#include "everyday.h"

typedef struct {
    double x, y, z, mass, ax, ay, az;
} Body;

KERNEL void accelerate(int count, Body *bodies) {
    for (int i = 0; i < count; i++) {
        double ax = 0, ay = 0, az = 0;
        for (int j = 0; j < count; j++)
            if (j != i) {
                double dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
                double square = dx * dx + dy * dy + dz * dz + 0.01, pull = bodies[j].mass / (square * sqrt(square));
                ax += pull * dx, ay += pull * dy, az += pull * dz;
            }
        bodies[i].ax = ax, bodies[i].ay = ay, bodies[i].az = az;
    }
}

int main(void) {
    int count = scaled(6400), members = sizeof(Body) / sizeof(double);
    double *bodies = numbers(count * members);
    TIMED(accelerate(count, (Body *)bodies));
    print_sums(bodies, count * members);
}
