// A product of vectors of vectors, with checked subscripts.
#include "everyday.h"
#include <vector>

using Table = std::vector<std::vector<double>>;

KERNEL void multiply(const Table &a, const Table &b, Table &c) {
    for (size_t i = 0; i < a.size(); i++)
        for (size_t j = 0; j < c[i].size(); j++)
            for (size_t k = 0; k < b.size(); k++)
                c[i][j] += a[i].at(k) * b[k].at(j);
}

int main() {
    int n = scaled(600);
    Table a(n, std::vector<double>(n)), b = a, c = a;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] = noise(), b[i][j] = noise();
    TIMED(multiply(a, b, c));
    for (const auto &row : c)
        print_sums(row.data(), row.size());
}
