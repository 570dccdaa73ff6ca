// Stands for another driver's LLVM, whose symbols have no versions. Its tables of virtual functions
// are null, so an LLVM that takes them for its own crashes.

void LLVMContextCreate(void) {}

void *_ZTVN4llvm18raw_string_ostreamE[32], *_ZTVN4llvm19raw_svector_ostreamE[32];
