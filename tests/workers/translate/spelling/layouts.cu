// The host fills packed triples, as a mesh file has them, and the kernel reads them as float3.
#include <cuda_runtime.h>

struct Particle {
    float3 place;
    uchar3 colour;
    long2 ids;
};

__global__ void sum_up(float* sums, const float3* points, const Particle* particles) {
    const float3 point = points[threadIdx.x];
    const Particle particle = particles[threadIdx.x];
    sums[threadIdx.x] = point.x + point.y + point.z + particle.place.z + particle.colour.y + (particle.ids.y >> 32);
}

int main() {
    struct {
        float place[3];
        unsigned char colour[3];
        long ids[2];
    } particles[8] = {};
    float points[8 * 3], sums[8];
    for (int at = 0; at < 8 * 3; ++at) points[at] = at;
    for (int at = 0; at < 8; ++at) particles[at] = {{0, 0, 100}, {0, 20, 0}, {0, 1000L * at << 32}};
    float *device_points, *device_sums;
    Particle* device_particles;
    cudaMalloc(&device_points, sizeof(points));
    cudaMalloc(&device_particles, sizeof(particles));
    cudaMalloc(&device_sums, sizeof(sums));
    cudaMemcpy(device_points, points, sizeof(points), cudaMemcpyHostToDevice);
    cudaMemcpy(device_particles, particles, sizeof(particles), cudaMemcpyHostToDevice);
    sum_up<<<1, 8>>>(device_sums, reinterpret_cast<float3*>(device_points), device_particles);
    cudaMemcpy(sums, device_sums, sizeof(sums), cudaMemcpyDeviceToHost);
    for (int at = 0; at < 8; ++at) {
        if (sums[at] != 1009 * at + 123) return 1;
    }
    return 0;
}
