# Every kind of call.
use v5.36;
use utf8;
no warnings 'recursion';
use Config;
use List::Util 'first';
use Witness;

BEGIN { Witness::spin() }
END   { Witness::spin() }

package Billing::Order {
    use overload '+' => sub { Witness::spin() }, fallback => 1;
    sub new       { bless {}, shift }
    sub total     { eval { Witness::spin() for 1; 1 } }
    sub größe     { Witness::spin() }
    sub 函数      { Witness::spin() }
    sub DESTROY   { Witness::spin() }
    sub TIESCALAR { bless [], 'Tied' }
    sub Tied::FETCH { eval { die }; Witness::spin() }
}

sub descend ($depth) { $depth ? descend($depth - 1) : Witness::spin() }
sub by_size          { Witness::spin(); 0 }
sub jumps            { goto &descend }
my sub lexical { Witness::spin() }

{
    my $order = Billing::Order->new;
    $order->total;
    $order->größe;
    $order->函数;
    my $sum = $order + 1;
}
tie my $tied, 'Billing::Order';
my $value = $tied;
descend(300);
jumps(1);
lexical();
my @sorted = sort by_size 1, 2;
@sorted = sort { by_size() } 1, 2;
first { Witness::spin() } 1;
'a' =~ /a(?{ descend(0); 1 })/;
local $SIG{USR1} = sub { Witness::spin() };
kill USR1 => $$;

open my $file, '>', 'loaded.pl' or die;
print $file "Witness::spin();\n1;\n";
close $file;
require './loaded.pl';

# These come to have the same addresses.
for my $number (1 .. 20) {
    eval "sub made_$number { Witness::spin(3) }" . "\n" x $number . "made_$number()";
    delete $main::{"made_$number"};
}

sub in_thread { local $Witness::is_in_main; Witness::spin() }
if ($Config{useithreads}) {
    require threads;
    threads->create(\&in_thread)->join;
}
sub forked { Witness::spin() }
fork ? wait : forked();
