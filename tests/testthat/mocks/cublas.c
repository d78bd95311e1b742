// A cuBLAS 13.1.0 that can say what it is, and nothing more.
int cublasGetVersion_v2(void* handle, int* version) {
  (void)handle;
  *version = 130100;
  return 0;
}
