#!/bin/sh
# usage: all.sh DOTNET WORK.EXE
# Starts a program in each language at once, in a folder where Work.java was compiled.
# In each, `outer` calls `inner`, which computes for about a fifth of a second.
# shellcheck disable=SC2016
python3 -c '
def inner(): sum(range(20_000_000))
def outer(): inner()
outer()' &
ruby -e '
class Work
  def inner(count) = (count -= 1 while count > 0)
  def outer = inner(20_000_000)
end
Work.new.outer' &
perl -e '
package Work;
sub inner { my $sum; $sum += $_ for 1 .. 8_000_000 }
sub outer { inner() }
outer()' &
php -n -r '
class Work {
    static function inner() { for ($i = 0; $i < 80_000_000; $i++); }
    static function outer() { self::inner(); }
}
Work::outer();' &
node -e '
function inner(x) { for (let i = 0; i < 1e8; i++) x = (x * 31 ^ i) & 0xffff; return x; }
function outer() { return inner(1) + 1; }
outer();' &
java Work &
"$1" "$2" &
wait
