// One of the two halves of stuckat_alarm, which describes the ports. Either can raise the alarm without the other.
// Latency: none.
`default_nettype none

module stuckat_alarm_rail (
    input  wire       clk,
    input  wire       rst,
    input  wire [1:0] in_ready,
    input  wire       wrong_beat,  // this rail of the beats' stuckat_comparator
    input  wire       failing,
    input  wire       failed,
    input  wire       finished,    // an inference's last beat is leaving
    output wire       alarm,
    output wire       flag
);
    wire differs = ^in_ready || wrong_beat;
    reg held;      // the alarm has risen since the reset
    reg differed;  // the streams have differed in this inference

    assign alarm = !rst && (held || differs || failing);
    assign flag  = failed || differed || differs;

    always @(posedge clk) begin
        held     <= alarm;
        differed <= !rst && (differed || differs) && !finished;
    end
endmodule

`default_nettype wire
