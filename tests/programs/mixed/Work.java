class Work {
    static long inner(long x) {
        for (long i = 0; i < 200_000_000; i++) x = x * 31 ^ i;
        return x;
    }

    static long outer() { return inner(1) + 1; }

    public static void main(String[] arguments) { System.out.println(outer()); }
}
