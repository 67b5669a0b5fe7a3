#ifdef __cplusplus
extern "C"
#endif
    // Prints the number in hexadecimal.
    void report(__UINT32_TYPE__ number);
