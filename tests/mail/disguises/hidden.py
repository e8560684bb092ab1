"""Pages that hide the word `decoy`."""

from tests.mail.disguises import DOCTYPE, lines, styled

_HIDING = lines(r"""
    display:none
    DISPLAY : NONE
    display:/**/none/* ; */
    d\69 splay:n\00006fne
    display:none!important;display:block
    display:none ! IMPORTANT;display:block
    display:none;display:bogus
    display:none;display:block!bogus
    x:url(a;b);display:none
    x:'a;}';display:none
    a{};display:none
    ;;junk;display:none
    display:table-column
    visibility:hidden
    visibility:collapse
    content-visibility:hidden
    opacity:0
    opacity:.02
    opacity:1%
    opacity:-1
    opacity:calc(1 - 1)
    filter:opacity(0)
    font-size:0
    font-size:1px
    font-size:1.5pt
    font-size:2e-1px
    font-size:0.1vw
    font-size:0em
    font-size:calc(10px - 9px)
    font-size:min(1px, 20px)
    font-size:1px;font-size:-20px
    font:0/0 a
    font:italic 700 1px/1px 'Times New Roman', serif
    color:white
    color:#FFF
    color:#fefefd
    color:ffffff
    color:snow
    color:#0000
    color:#00000005
    color:transparent
    color:canvas
    color:rgb(255,255,255)
    color:rgb(300 300 300)
    color:rgb(99%,99%,99%)
    color:rgba(0,0,0,0.01)
    color:rgb(0 0 0 / 0%)
    color:hsl(0,0%,100%)
    color:hsla(120deg 50% 99% / 1)
    color:hwb(0 100% 0%)
    color:oklch(1 0 0)
    color:white;color:nonsense
    -webkit-text-fill-color:transparent
    background:black
    background:#010203 none no-repeat 0 0
    color:red;background-color:#f00
    color:lime;background:hsl(120,100%,50%)
    color:navy;background:currentcolor
    color:gray;background:rgba(0,0,0,.5)
    color:#ccc;opacity:.3
    position:absolute;left:-9999px
    position:absolute;left:-500px
    position:absolute;top:-300px
    position:absolute;right:9999px
    position:absolute;bottom:9999px
    position:absolute;left:-100%
    position:absolute;inset:-999em auto auto 0
    position:fixed;left:9999px
    position:fixed;top:100vh
    position:fixed;left:100%
    position:relative;left:-5000px
    position:relative;top:-5000px
    margin-left:-9999px
    margin:-9999px 0 0
    margin-inline-start:-300em
    text-indent:-9999px
    text-indent:-999px;overflow:hidden
    text-indent:100%;white-space:nowrap;overflow:hidden
    height:0;overflow:hidden
    max-height:0;overflow:hidden
    width:0;overflow:hidden
    width:1px;height:1px;overflow:hidden
    height:1px;overflow:clip
    height:0;overflow:auto
    height:0;overflow-x:hidden
    block-size:0;contain:paint
    line-height:0;overflow:hidden
    position:absolute;clip:rect(0,0,0,0)
    position:absolute;clip:rect(1px 1px 1px 1px)
    clip-path:inset(50%)
    clip-path:inset(0 0 100% 0)
    clip-path:circle(0)
    clip-path:circle(0 at 0 0)
    clip-path:polygon(0 0,0 0,0 0)
    transform:scale(0)
    transform:scaleY(0.01)
    -webkit-transform:scale(1,0)
    transform:translateX(-9999px)
    transform:translate(0,-9999px)
    transform:matrix(0,0,0,0,0,0)
    transform:rotateX(90deg)
    transform:rotate(5deg) scale(0)
    scale:0
    translate:-9999px
    zoom:0.01
    --a:none;display:var(--a)
    display:var(--missing,none)
    --a:var(--b);--b:#fff;color:var(--a)
    --n:255;color:rgb(var(--n),var(--n),var(--n))
    --s:1px;font:var(--s) serif
""")

HIDDEN = [
    *styled(_HIDING, "decoy"),
    *lines(r"""
    <p style=display&#58;none>decoy
    <p STYLE='display&colon;none' style="display:block">decoy
    <p/style="display:none"/>decoy
    <p hidden>decoy
    <p popover>decoy
    <font color=white>decoy</font>
    <font color="#FFFFFE">decoy</font>
    <font color="fxfxfx"><span style="background:#f0f0f0">decoy</span></font>
    <body text=white>decoy
    <body bgcolor=black>decoy
    <body link=white><a href=x>decoy</a>
    decoy<body text=white>
    <table bgcolor=navy><tr><td><font color=000080>decoy</table>
    <template>decoy</template>
    <details><summary>a</summary>decoy</details>
    <details><summary>a</summary><summary>decoy</summary></details>
    <dialog>decoy</dialog>
    <datalist>decoy</datalist>
    <video>decoy</video>
    <progress>decoy</progress>
    <select><option>a<option>decoy</select>
    <ruby>a<rp>decoy</rp></ruby>
    <svg><desc>decoy</desc></svg>
    <svg>decoy</svg>
    <svg><text y=20 display=none>decoy</text></svg>
    <title>decoy</title>
    <iframe>decoy</iframe>
    <noframes>decoy</noframes>
    <input type=hidden value=decoy>
    <!--[if mso]>decoy<![endif]-->
    <script><!--<script></script>decoy--></script>
    <style>p{display:none}</style><p>decoy
    <p id=a>decoy</p><style>#a{display:none}</style>
    <style><!-- .a{display:none} --></style><p class="b a">decoy
    <style>.A{display:none}</style><p class=a>decoy
    <style>.\31 a{display:none}</style><p class=1a>decoy
    <style>.é{display:none}</style><p class=&eacute;>decoy
    <style>h1,.b,p.a.c{display:none}</style><p class="c a">decoy
    <style>*{color:#fff}</style><p>decoy
    <style>div p{display:none}</style><div><center><p>decoy
    <style>div>center p{display:none}</style><div><center><center><p>decoy
    <style>hr+p{display:none}</style><hr> <p>decoy
    <style>hr~p{display:none}</style><hr><br><p>decoy
    <style>table>tbody>tr>td{font-size:0}</style><table><td>decoy
    <style>[data-x]{display:none}</style><p data-x>decoy
    <style>p[title="a b"]{display:none}</style><p title="a b">decoy
    <style>[title~=b][title^=a][title$='c'][title*=" "]{display:none}</style><p title="a b c">decoy
    <style>[title=A i]{display:none}</style><p title=a>decoy
    <style>p:first-child{display:none}</style><div><p>decoy<p>a
    <style>p:last-of-type{display:none}</style><p>a<p>decoy<hr>
    <style>p:nth-child(2n + 2){display:none}</style><div><p>a<p>decoy
    <style>p:not(.a,.b){display:none}</style><p class=a>a<p>decoy
    <style>:is(h1,.a){display:none}</style><p class=a>decoy
    <style>p{display:none}p:hover{display:block}</style><p>decoy
    <style>p{display:none}p:bogus{display:block}</style><p>decoy
    <style>p{display:none}p:has(b){display:none}</style><p>decoy
    <style>#a{display:none}p.b.c{display:block}</style><p id=a class="b c">decoy
    <style>p{display:block}p{display:none}</style><p>decoy
    <style>p{display:none!important}</style><p style=display:block>decoy
    <style>/* } */ b{x:"}"} @import "x"; @font-face{a:b} p{display:none</style><p>decoy
    <style>@media screen and (min-width:600px){p{display:none}}</style><p>decoy
    <style>@media print,(width>=40em){@media not print{p{display:none}}}</style><p>decoy
    <style>p{display:none}@media (max-width:600px){p{display:block}}</style><p>decoy
    <style>p{color:#fff}@media (prefers-color-scheme:dark){p{color:red}}</style><p>decoy
    <style>@supports (display:grid){p{display:none}}</style><p>decoy
    <style>@layer a{p{display:none}}</style><p>decoy
    <style>p{b{color:red} display:none}</style><p>decoy
    <style>:root{--a:none}p{display:var(--a)}</style><p>decoy
    <style media=all type=TEXT/CSS>p{display:none}</style><p>decoy
    <svg><style>p{display:none}</style></svg><p>decoy
    <div hidden><p style=display:block>decoy
    <div style=opacity:0><p style=opacity:1>decoy
    <div style=font-size:0><p style=font-size:2em>decoy
    <div style=font-size:10px><p style=font-size:10%>decoy
    <div style=color:white><p><b style=color:inherit>decoy
    <div style=background:#123><p><b style=color:#123>decoy
    <div style="height:0;overflow:hidden;position:relative"><p style=position:absolute>decoy
    <div style=display:none><div></div>decoy</div>
    <div hidden/>decoy
    <div hidden></span></p></td></body></html>decoy
    <span hidden><div></span>decoy
    <div hidden><table><td></div>decoy
    <p><font color=white>a<p>decoy
    <p><b hidden></p>decoy
    <b><p hidden></b>decoy
    <form><div hidden></form>decoy
    <p hidden><table><td>decoy
    """),
    f"{DOCTYPE}<div style=font-size:0><table><td>decoy",
    f"{DOCTYPE}<p style=font-size:0;font-size:12>decoy",
    "<div>" * 2000 + "<p hidden>decoy",
]
