// Stands in for the CUDA runtime, cuBLAS and cuSOLVER, with the meaning that their manuals give each call. It tests
// the use of layouts and return codes, not the declarations. The call that FAILING_CALL names fails.
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { TRANSPOSED = 1, UPPER = 1, TO_DEVICE = 1 };

#define AT(matrix, stride, row, column) (matrix)[(row) + ((long)(column) * (stride))]
#define OPERAND(operation, matrix, stride, row, column) \
    ((operation) == TRANSPOSED ? AT(matrix, stride, column, row) : AT(matrix, stride, row, column))

static int status_of(const char *call) {
    const char *failing = getenv("FAILING_CALL");
    return failing && strcmp(failing, call) == 0 ? 7 : 0;
}

static char memory[1 << 20] __attribute__((aligned(8)));
static size_t used;

static bool on_device(const void *address) {
    return (size_t)address - (size_t)memory < sizeof memory;
}

int cudaGetDeviceCount(int *count) {
    *count = 1;
    return status_of(__func__);
}

int cudaMalloc(void **address, size_t bytes) {
    *address = memory + used;
    used += (bytes + 7) / 8 * 8;
    return used > sizeof memory ? 2 : status_of(__func__);
}

int cudaFree(void *address) {
    return on_device(address) ? status_of(__func__) : 1;
}

int cudaMemcpy(void *to, const void *from, size_t bytes, int direction) {
    memcpy(to, from, bytes);
    return on_device(direction == TO_DEVICE ? to : from) ? status_of(__func__) : 1;
}

int cudaDeviceSynchronize(void) {
    return status_of(__func__);
}

int cublasCreate_v2(void **handle) {
    *handle = memory;
    return status_of(__func__);
}

int cusolverDnCreate(void **handle) {
    *handle = memory;
    return status_of(__func__);
}

int cublasDgemm_v2(void *handle, int transa, int transb, int m, int n, int k, const double *alpha, const double *A,
                   int lda, const double *B, int ldb, const double *beta, double *C, int ldc) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int l = 0; l < k; l++)
                sum += OPERAND(transa, A, lda, i, l) * OPERAND(transb, B, ldb, l, j);
            AT(C, ldc, i, j) = (*alpha * sum) + (*beta * AT(C, ldc, i, j));
        }
    return handle ? status_of(__func__) : 1;
}

int cublasDsyrk_v2(void *handle, int uplo, int trans, int n, int k, const double *alpha, const double *A, int lda,
                   const double *beta, double *C, int ldc) {
    for (int j = 0; j < n; j++)
        for (int i = uplo == UPPER ? 0 : j; i < (uplo == UPPER ? j + 1 : n); i++) {
            double sum = 0;
            for (int l = 0; l < k; l++)
                sum += OPERAND(trans, A, lda, i, l) * OPERAND(trans, A, lda, j, l);
            AT(C, ldc, i, j) = (*alpha * sum) + (*beta * AT(C, ldc, i, j));
        }
    return handle ? status_of(__func__) : 1;
}

int cublasDgeam(void *handle, int transa, int transb, int m, int n, const double *alpha, const double *A, int lda,
                const double *beta, const double *B, int ldb, double *C, int ldc) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            AT(C, ldc, i, j) = (*alpha * OPERAND(transa, A, lda, i, j)) + (*beta * OPERAND(transb, B, ldb, i, j));
    return handle ? status_of(__func__) : 1;
}

int cusolverDnDgetrf_bufferSize(void *handle, int m, int n, double *A, int lda, int *Lwork) {
    *Lwork = n;
    return handle && on_device(A) && lda >= m ? status_of(__func__) : 1;
}

int cusolverDnDgetrf(void *handle, int m, int n, double *A, int lda, double *Workspace, int *devIpiv, int *devInfo) {
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < m; i++) {
            AT(A, lda, i, k) /= AT(A, lda, k, k);
            for (int j = k + 1; j < n; j++)
                AT(A, lda, i, j) -= AT(A, lda, i, k) * AT(A, lda, k, j);
        }
    *devInfo = status_of("devInfo");
    return handle && on_device(Workspace) && !devIpiv ? status_of(__func__) : 1;
}

int cusolverDnDpotrf_bufferSize(void *handle, int uplo, int n, double *A, int lda, int *Lwork) {
    *Lwork = n;
    return handle && uplo != UPPER && on_device(A) && lda >= n ? status_of(__func__) : 1;
}

int cusolverDnDpotrf(void *handle, int uplo, int n, double *A, int lda, double *Workspace, int Lwork, int *devInfo) {
    for (int k = 0; k < n; k++) {
        AT(A, lda, k, k) = sqrt(AT(A, lda, k, k));
        for (int i = k + 1; i < n; i++) {
            AT(A, lda, i, k) /= AT(A, lda, k, k);
            for (int j = k + 1; j <= i; j++)
                AT(A, lda, i, j) -= AT(A, lda, i, k) * AT(A, lda, j, k);
        }
    }
    *devInfo = status_of("devInfo");
    return handle && uplo != UPPER && on_device(Workspace) && Lwork >= n ? status_of(__func__) : 1;
}
