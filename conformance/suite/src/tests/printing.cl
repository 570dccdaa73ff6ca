kernel void greet(uint number) {
    printf("hello %u\n", number);
}
