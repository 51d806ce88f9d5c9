kernel void scale_add(global long *y, global const long *x, long n, long factor) {
  for (long i = get_global_id(0); i < n; i += get_global_size(0))
    y[i] += factor * x[i];
}
