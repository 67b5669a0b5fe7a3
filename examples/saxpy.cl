kernel void saxpy(global float *y, global const float *x, float a, int count) {
  int first = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  for (int i = first; i < count; i += 4096)
    y[i] += a * x[i];
}
